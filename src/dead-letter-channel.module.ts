import { Module, type DynamicModule } from '@nestjs/common';
import { parseOrExplain } from './platform/config/config-error';
import {
  amqpUrls,
  databaseUrl,
  encryptionKeys,
  managementUrl,
} from './platform/config/environment';
import { configSchema, type ConfigInput } from './platform/config/schema';
import { hasToken } from './platform/config/settings';
import { token } from './platform/config/values';
import { ChannelModule } from './service/channel.module';

export interface ChannelOptions extends Omit<ConfigInput, 'sales'> {
  /** Default: the variable `AMQP_URL`. */
  amqpUrl?: string;
  /** RabbitMQ's management API, for reading policies. Default: the variable `DLC_MANAGEMENT_URL`. */
  managementUrl?: string;
  /** Default: the variable `DATABASE_URL`. */
  databaseUrl?: string;
  /** An operator's token. Default: the variable `DLC_TOKEN`. With no token, the API is not mounted. */
  token?: string;
  /** Comma-separated, in base64. Default: the variable `DLC_ENCRYPTION_KEYS`. */
  encryptionKeys?: string;
}

const optionsSchema = configSchema.omit({ sales: true }).extend({
  amqpUrl: amqpUrls,
  managementUrl: managementUrl.optional(),
  databaseUrl,
  token: token.optional(),
  encryptionKeys,
});

/** The channel inside another Nest application. Import it once, in the root module. */
@Module({})
export class DeadLetterChannelModule {
  static forRoot(options: ChannelOptions = {}): DynamicModule {
    const { AMQP_URL, DLC_MANAGEMENT_URL, DATABASE_URL, DLC_TOKEN, DLC_ENCRYPTION_KEYS } =
      process.env;
    const { amqpUrl, managementUrl, databaseUrl, token, encryptionKeys, ...config } =
      parseOrExplain(
        optionsSchema,
        {
          ...options,
          amqpUrl: options.amqpUrl ?? AMQP_URL,
          managementUrl: (options.managementUrl ?? DLC_MANAGEMENT_URL)?.trim() || undefined,
          databaseUrl: options.databaseUrl ?? DATABASE_URL,
          token: (options.token ?? DLC_TOKEN) || undefined,
          encryptionKeys: options.encryptionKeys ?? DLC_ENCRYPTION_KEYS,
        },
        () => 'DeadLetterChannelModule.forRoot',
      );
    const settings = {
      amqpUrls: amqpUrl,
      managementUrl,
      databaseUrl,
      token,
      encryptionKeys,
      config: { ...config, sales: false },
    };
    // The host chooses its own address, so being on loopback cannot stand in for a token.
    return {
      module: DeadLetterChannelModule,
      imports: [ChannelModule.register(settings, { api: hasToken(settings) })],
    };
  }
}
