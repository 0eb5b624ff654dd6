import { check } from './check';
import type { Evidence, JobTotals } from './evidence';

const post = (id: string, wasTaken = true, at = 100) => ({ id, at, wasTaken });
const counts = { total: 2, processed: 2, succeeded: 1, failed: 1, skipped: 0, pending: 0 };
const job: JobTotals = { id: '1', state: 'done', ...counts };
const resolved = { id: 'bad', status: 'resolved', reopened: 0 };
const open = { id: 'hopeless', status: 'open', reopened: 0 };

const sound: Evidence = {
  ledger: [
    { id: 'sale', kind: 'sale' },
    { id: 'bad', kind: 'bad' },
    { id: 'hopeless', kind: 'hopeless' },
    { id: 'delayed', kind: 'delayed', notBefore: 100 },
    { id: 'first', kind: 'fifo', group: 'a', position: 0 },
    { id: 'second', kind: 'fifo', group: 'a', position: 1 },
  ],
  rows: ['sale', 'bad'],
  posts: [post('delayed'), post('first', false), post('first'), post('first'), post('second')],
  deadLetters: [resolved, open],
  acceptedJobs: ['1'],
  jobs: [job],
  exits: [],
};

describe('the checker', () => {
  it('allows refusals, and repeats that keep the order', () => {
    expect(check(sound)).toEqual({});
  });

  it('allows a mended sale to be open again if its original came again', () => {
    const deadLetters = [{ ...resolved, status: 'open', reopened: 1 }, open];
    expect(check({ ...sound, deadLetters })).toEqual({});
  });

  it.each<[string, string, Partial<Evidence>]>([
    ['lost', 'sale', { rows: ['bad'] }],
    ['lost', 'bad', { rows: ['sale'] }],
    ['lost', 'hopeless', { deadLetters: [resolved, { ...open, status: 'replayed' }] }],
    ['lost', 'delayed', { posts: [post('delayed', false), ...sound.posts.slice(1)] }],
    ['stored twice', 'sale', { rows: ['sale', 'bad', 'sale'] }],
    ['dead-lettered twice', 'hopeless', { deadLetters: [resolved, open, open] }],
    ['stored but not resolved', 'hopeless', { rows: [...sound.rows, 'hopeless'] }],
    [
      'good message dead-lettered',
      'sale',
      { deadLetters: [resolved, open, { ...open, id: 'sale' }] },
    ],
    ['not in the ledger', 'other', { rows: [...sound.rows, 'other'] }],
    ['early', 'delayed', { posts: [post('delayed', false, 99), ...sound.posts] }],
    ['out of order', 'first', { posts: [...sound.posts, post('first')] }],
    ['job lost', '2', { acceptedJobs: ['1', '2'] }],
    ['job unfinished', '1', { jobs: [{ ...job, state: 'paused' }] }],
    ['job totals wrong', '1', { jobs: [{ ...job, failed: 2 }] }],
    [
      'job totals wrong',
      '2 succeeded but 1 resolved',
      { jobs: [{ ...job, succeeded: 2, failed: 0 }] },
    ],
    ['exited by itself', 'instance-1', { exits: ['instance-1'] }],
  ])('reports "%s" for %s', (rule, id, change) => {
    expect(check({ ...sound, ...change })).toEqual({ [rule]: [id] });
  });

  it('reports a message that overtakes one that was refused', () => {
    const posts = [post('delayed'), post('first', false), post('second'), post('first')];
    expect(check({ ...sound, posts })).toEqual({ 'out of order': ['second', 'first'] });
  });
});
