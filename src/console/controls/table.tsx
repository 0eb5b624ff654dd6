import type { ReactNode } from 'react';
import type { Pages } from '../rest/queries';
import type { Page } from '../rest/types';
import { number } from '../wording/amounts';
import { Loaded } from './loaded';

export interface Column<Item> {
  title: string;
  cell: (item: Item) => ReactNode;
  /** `main` takes the room that is left; a `control` shows no title. */
  kind?: 'main' | 'number' | 'control';
}

interface Shape<Item> {
  columns: (Column<Item> | false)[];
  keyOf: (item: Item) => string;
  empty?: ReactNode;
}

export function Table<Item>({
  items,
  columns,
  keyOf,
  empty,
}: Shape<Item> & { items: Item[] }): ReactNode {
  if (items.length === 0) return empty;
  const shown = columns.filter((column) => column !== false);
  return (
    <table>
      <thead>
        <tr>
          {shown.map(({ title, kind }) => (
            <th key={title} scope="col" className={kind}>
              <span className={kind === 'control' ? 'unseen' : undefined}>{title}</span>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {items.map((item) => (
          <tr key={keyOf(item)}>
            {shown.map(({ title, kind, cell }) => (
              <td key={title} className={kind} data-title={title}>
                {cell(item)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function PagedTable<Item>({
  pages,
  ...shape
}: Shape<Item> & { pages: Pages<Page<Item>> }): ReactNode {
  return (
    <Loaded query={pages}>
      {({ items }) => (
        <>
          <Table items={items} {...shape} />
          <More pages={pages} />
        </>
      )}
    </Loaded>
  );
}

export function More({ pages }: { pages: Pages<Page<unknown>> }): ReactNode {
  const { items = [], total = 0 } = pages.data ?? {};
  return (
    pages.hasNextPage && (
      <footer className="more">
        <span className="quiet">
          {number(items.length)} of {number(total)}
        </span>
        <button
          onClick={() => void pages.fetchNextPage({ cancelRefetch: !pages.isFetchingNextPage })}
        >
          Show more
        </button>
      </footer>
    )
  );
}
