import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { source as axe } from 'axe-core';
import { chromium, type Browser, type BrowserContextOptions, type Page } from 'playwright-core';
import type { Service } from '../support/service';

const CHECK = `axe.run({ preload: false, resultTypes: ['violations'] }).then(({ violations }) =>
  violations.flatMap(({ id, nodes }) => nodes.map((node) => id + ': ' + node.html + ' ' + node.failureSummary)))`;

function findChromium() {
  const folders = process.env.PATH!.split(delimiter);
  const found = ['chromium', 'chromium-browser', 'google-chrome']
    .flatMap((name) => folders.map((folder) => join(folder, name)))
    .find((path) => existsSync(path));
  if (!found) throw new Error('The console’s tests need chromium on the PATH');
  return found;
}

/** The console in a browser, found by the words that a user sees. */
export class Tab {
  readonly errors: string[] = [];
  /** Chromium logs every failed request, also those that a test brings about. */
  expectedStatuses: number[] = [];

  constructor(
    readonly page: Page,
    origin: string,
  ) {
    page.setDefaultTimeout(20_000);
    page.on('pageerror', (error) => this.errors.push(String(error)));
    // A violation of the content security policy is logged as an error too.
    page.on('console', (message) => {
      const isExpected = this.expectedStatuses.some((status) =>
        message.text().includes(`a status of ${status}`),
      );
      if (message.type() === 'error' && !isExpected)
        this.errors.push(`${message.text()} at ${message.location().url}`);
    });
    page.on('request', (request) => {
      if (new URL(request.url()).origin !== origin) this.errors.push(`Fetched ${request.url()}`);
    });
  }

  button(name: string) {
    return this.page.getByRole('button', { name, exact: true });
  }

  press(name: string) {
    return this.button(name).click();
  }

  follow(name: string | RegExp) {
    return this.page.getByRole('link', { name }).first().click();
  }

  field(label: string) {
    return this.page.getByLabel(label, { exact: true });
  }

  /** Replaces the text of a code editor. */
  async write(label: string, text: string) {
    await this.field(label).press('ControlOrMeta+a');
    await this.page.keyboard.insertText(text);
  }

  sees(text: string | RegExp) {
    return this.page.getByText(text).filter({ visible: true }).first().waitFor();
  }

  seesNo(text: string | RegExp) {
    return this.page.getByText(text).first().waitFor({ state: 'detached' });
  }

  /** Passes axe, and needs no scrolling sideways. */
  async isAccessible() {
    await this.page.locator('.skeleton').first().waitFor({ state: 'detached' });
    if (await this.page.evaluate('!window.axe')) await this.page.evaluate(axe);
    expect(await this.page.evaluate(CHECK)).toEqual([]);
    expect(
      await this.page.evaluate('document.documentElement.scrollWidth - innerWidth'),
    ).toBeLessThanOrEqual(0);
  }
}

/** Gives a way to open tabs. A test fails if one of its tabs logged an error. */
export function withBrowser() {
  let browser: Browser;
  const tabs: Tab[] = [];
  beforeAll(async () => {
    browser = await chromium.launch({
      executablePath: findChromium(),
      args: ['--disable-gpu', '--disable-quic'],
    });
  });
  afterEach(async () => {
    const errors = tabs.flatMap((tab) => tab.errors);
    await Promise.all(tabs.splice(0).map(({ page }) => page.close()));
    expect(errors).toEqual([]);
  });
  afterAll(() => browser.close());

  return async (
    service: Service,
    path: string,
    options: BrowserContextOptions & { expectedStatuses?: number[] } = {},
  ) => {
    const { expectedStatuses = [], ...context } = options;
    const page = await browser.newPage({ baseURL: service.url, ...context });
    const tab = Object.assign(new Tab(page, service.url), { expectedStatuses });
    tabs.push(tab);
    await page.goto(path);
    return tab;
  };
}
