import { headerText, pickHeaders, withHeaders, type Headers } from '../../../message/properties';
import { rejected, tableOf, type Tool } from './tool';

/**
 * Rascal keeps everything in its one header. A subscriber writes these keys, of which `recovery` holds
 * the spent attempts. The publisher writes `encryption`, without which nobody can read the body.
 */
const SUBSCRIBER_KEYS =
  /^(error|recovery|redeliveries|restoreRoutingHeaders|original(Queue|Vhost|Exchange|RoutingKey))$/;

function without(headers: Headers, keys: RegExp): Headers {
  const table = tableOf(headers.rascal);
  if (!Object.keys(table).some((key) => keys.test(key))) return {};
  const kept = pickHeaders(table, (key) => !keys.test(key));
  return { rascal: Object.keys(kept).length > 0 ? kept : undefined };
}

export const rascal: Tool = {
  readFailure(headers) {
    const table = tableOf(headers.rascal);
    const error = headerText(table.error) ?? headerText(tableOf(table.error).message);
    const queue = headerText(table.originalQueue);
    if (!queue && !error) return undefined;
    return rejected(error, {
      queue,
      exchange: headerText(table.originalExchange),
      routingKey: headerText(table.originalRoutingKey),
    });
  },

  resetHeaders: (headers) => without(headers, SUBSCRIBER_KEYS),

  /** We do not have Rascal's key, so an edit goes in the clear, under the content type that it had. */
  labelEdit(properties) {
    const { headers = {} } = properties;
    const { encryption } = tableOf(headers.rascal);
    if (!encryption) return properties;
    return {
      ...withHeaders(properties, without(headers, /^encryption$/)),
      contentType: headerText(tableOf(encryption).originalContentType),
    };
  },
};
