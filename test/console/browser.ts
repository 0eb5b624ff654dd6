import { existsSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { source as axe } from 'axe-core';
import {
  chromium,
  type Browser,
  type BrowserContextOptions,
  type Locator,
  type Page,
} from 'playwright-core';
import { eventually } from '../support/eventually';
import type { Service } from '../support/service';

/** Only a failure waits this long, so the limits can be far above what a loaded machine needs. */
const STEP_TIMEOUT = 60_000;
const JOURNEY_TIMEOUT = 300_000;

/** A notice goes after a few seconds, which a stalled test could miss. */
const RECORD_NOTICES = `window.notices = new Set();
  new MutationObserver(() => notices.add(document.querySelector('.notice span')?.textContent))
    .observe(document, { subtree: true, childList: true, characterData: true });`;

const AXE_VIOLATIONS = `axe.run({ preload: false, resultTypes: ['violations'] }).then(({ violations }) =>
  violations.flatMap(({ id, nodes }) => nodes.map((node) => id + ': ' + node.html + ' ' + node.failureSummary)))`;

function findChromium() {
  const folders = process.env.PATH!.split(delimiter);
  const found = ['chromium', 'chromium-browser', 'google-chrome']
    .flatMap((name) => folders.map((folder) => join(folder, name)))
    .find((path) => existsSync(path));
  if (!found) throw new Error('The console’s tests need chromium on the PATH');
  return found;
}

function button(within: Page | Locator, name: string) {
  return within.getByRole('button', { name, exact: true });
}

/**
 * Waits until it could be clicked, and then uses the keyboard: a click is lost if a reading moves
 * the page between the press and the release.
 */
async function activate(control: Locator) {
  await control.click({ trial: true });
  await control.press('Enter');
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
    page.setDefaultTimeout(STEP_TIMEOUT);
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

  row(text: string) {
    return this.page.getByRole('row').filter({ hasText: text });
  }

  press(name: string) {
    return activate(button(this.page, name));
  }

  /** Presses a button, and then the one with the same words in the dialog that it opens. */
  async confirm(name: string, warning: string, within: Page | Locator = this.page) {
    await activate(button(within, name));
    const dialog = this.page.getByRole('dialog');
    await dialog.getByText(warning).waitFor();
    await activate(button(dialog, name));
  }

  async download(name: string) {
    const [file] = await Promise.all([this.page.waitForEvent('download'), this.press(name)]);
    return { name: file.suggestedFilename(), content: readFileSync(await file.path(), 'utf8') };
  }

  follow(name: string | RegExp) {
    return activate(this.page.getByRole('link', { name }).first());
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

  isTold(notice: string) {
    return eventually(
      async () => expect(await this.page.evaluate('[...notices]')).toContain(notice),
      STEP_TIMEOUT,
    );
  }

  hasLoaded() {
    return this.page.locator('.skeleton').first().waitFor({ state: 'detached' });
  }

  /** Passes axe, and needs no scrolling sideways. */
  async isAccessible() {
    await this.hasLoaded();
    if (await this.page.evaluate('!window.axe')) await this.page.evaluate(axe);
    // Axe takes many turns of the event loop, and misjudges a page that is redrawn between them.
    await eventually(async () => {
      expect(await this.page.evaluate(AXE_VIOLATIONS)).toEqual([]);
      expect(
        await this.page.evaluate('document.documentElement.scrollWidth - innerWidth'),
      ).toBeLessThanOrEqual(0);
    }, STEP_TIMEOUT);
  }
}

/** Gives a way to open tabs. A test fails if one of its tabs logged an error. */
export function withBrowser() {
  jest.setTimeout(JOURNEY_TIMEOUT);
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
    service: Pick<Service, 'url'>,
    path: string,
    options: BrowserContextOptions & { expectedStatuses?: number[] } = {},
  ) => {
    const { expectedStatuses = [], ...context } = options;
    const page = await browser.newPage({ baseURL: service.url, ...context });
    const tab = Object.assign(new Tab(page, service.url), { expectedStatuses });
    tabs.push(tab);
    await page.addInitScript(RECORD_NOTICES);
    await page.goto(path);
    return tab;
  };
}
