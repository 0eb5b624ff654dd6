import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';

const ROOT = join(__dirname, '../..');
const PAGES = ['README.md', 'CHANGELOG.md', ...pagesUnder('docs'), ...pagesUnder('examples')];

function pagesUnder(folder: string): string[] {
  return readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => join(folder, name));
}

function proseOf(file: string): string {
  return readFileSync(file, 'utf8').replace(/^```[^]*?^```/gm, '');
}

/** GitHub makes an anchor of a heading's words, in lower case and joined by hyphens. */
function anchorsOf(file: string): string[] {
  return [...proseOf(file).matchAll(/^#+ (.+)$/gm)].map(([, heading]) =>
    heading!
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
}

function relativeLinksOf(page: string): { link: string; file: string; anchor?: string }[] {
  const from = join(ROOT, page);
  return [...proseOf(from).matchAll(/\]\((?!https?:)([^)\s]+)\)/g)].map(([, link]) => {
    const [path, anchor] = link!.split('#');
    return { link: link!, file: path ? resolve(dirname(from), path) : from, anchor };
  });
}

test.each(PAGES)('every link in %s leads to a file, and to a heading if it names one', (page) => {
  const broken = relativeLinksOf(page).filter(
    ({ file, anchor }) => !existsSync(file) || (anchor && !anchorsOf(file).includes(anchor)),
  );

  expect(broken.map(({ link }) => link)).toEqual([]);
});

test('the index lists every page of the manual', () => {
  const listed = relativeLinksOf('docs/README.md').map(({ file }) => file);
  const unlisted = pagesUnder('docs').filter((page) => !listed.includes(join(ROOT, page)));

  expect(unlisted).toEqual(['docs/README.md']);
});
