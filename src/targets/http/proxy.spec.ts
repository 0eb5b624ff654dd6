import { proxyFor } from './proxy';

const isProxied = (url: string, NO_PROXY: string) =>
  proxyFor(new URL(url), { HTTPS_PROXY: 'proxy.example:3128', NO_PROXY }) !== undefined;

it.each([
  ['https://api.shop.example', '', true],
  ['http://api.shop.example', '', false],
  ['https://api.shop.example', '*', false],
  ['https://api.shop.example', 'a.example, SHOP.example', false],
  ['https://api.shop.example', '.shop.example', false],
  ['https://api.shop.example', '*.shop.example:443', false],
  ['https://api.shop.example', 'shop.example:8443', true],
  ['https://workshop.example', 'shop.example', true],
  ['https://192.0.2.7', '192.0.2.0/24', false],
  ['https://192.0.2.7', '2.7,192.0.2.0/99,::1', true],
  ['https://[::1]:8443', '::1', false],
  ['https://[::1]:8443', '[::1]:8443', false],
])('for %s with NO_PROXY "%s", says %s to a proxy', (url, noProxy, expected) => {
  expect(isProxied(url, noProxy)).toBe(expected);
});

it('names the variable that holds no usable proxy, and not its password', () => {
  expect(() =>
    proxyFor(new URL('https://shop.example'), { https_proxy: 'socks5://ann:secret@proxy.example' }),
  ).toThrow(/^HTTPS_PROXY: expected a URL(?!.*secret)/);
});
