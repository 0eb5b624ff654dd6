import { TransferBudget } from './transfer-budget';

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

/** A budget of 10 that is held by three stalled transfers, of which the last is the overdraft. */
async function fullBudget() {
  const budget = new TransferBudget(10, 1000);
  const cut: number[] = [];
  const holders = [0, 1, 2].map((index) => budget.open(() => cut.push(index)));
  for (const holder of holders) {
    await budget.reserve(holder, 5);
    holder.waitsForClientSince = Date.now();
  }
  return { budget, cut, holders };
}

it('leaves stalled transfers alone while nobody waits', async () => {
  const { cut } = await fullBudget();
  await jest.advanceTimersByTimeAsync(60_000);
  expect(cut).toEqual([]);
});

it('keeps a newcomer waiting, and then cuts off no more than it must', async () => {
  const { budget, cut } = await fullBudget();
  const admitted = jest.fn();
  void budget.reserve(budget.open(jest.fn()), 5).then(admitted);

  await jest.advanceTimersByTimeAsync(900);
  expect(admitted).not.toHaveBeenCalled();
  await jest.advanceTimersByTimeAsync(200);
  expect(admitted).toHaveBeenCalledWith(true);
  expect(cut).toEqual([0, 1]);
});

it('lets one transfer finish when all of them want more', async () => {
  const { budget, holders } = await fullBudget();
  const [first, , last] = holders;
  const waiting = budget.reserve(first!, 5);
  expect(await budget.reserve(last!, 5)).toBe(true);
  budget.close(last!);
  expect(await waiting).toBe(true);
});
