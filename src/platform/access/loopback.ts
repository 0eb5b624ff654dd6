import type { IncomingHttpHeaders } from 'node:http';

const LOOPBACK = /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i;

export function isLoopback(host: string): boolean {
  return LOOPBACK.test(host);
}

/**
 * Any web page can make its visitor's browser call loopback. The browser then names that page in
 * `Origin` or `Sec-Fetch-Site`; with DNS rebinding, the page's name is in `Host`.
 */
export function isFromAnotherSite(method: string, headers: IncomingHttpHeaders): boolean {
  const { host = '', origin } = headers;
  if (!isLoopback(host.replace(/:\d+$/, ''))) return true;
  if (origin !== undefined) return origin !== `http://${host}`;

  const site = headers['sec-fetch-site'];
  const isFollowedLink = method === 'GET' && headers['sec-fetch-dest'] === 'document';
  return (site === 'cross-site' || site === 'same-site') && !isFollowedLink;
}
