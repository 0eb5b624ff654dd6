import { isJsonObject, valueAt, type Json } from '../../message/content/json';
import { memberSpelledLike } from '../../message/content/spelling';

/** Where one column's value is in a message. */
export class MappedPath {
  readonly name: string;
  /**
   * For each step, the keys that any column asks for there. If both `id` and `ID` are mapped,
   * neither may stand in for the other.
   */
  private readonly taken: string[][];

  constructor(
    readonly steps: string[],
    allPaths: string[][],
  ) {
    this.name = steps.join('.') || '$';
    this.taken = steps.map((_, depth) =>
      allPaths
        .filter((other) => steps.slice(0, depth).every((step, index) => other[index] === step))
        .flatMap((other) => other[depth] ?? []),
    );
  }

  /** Undefined if the path leads nowhere. `user.id` also finds `User.Id`. */
  valueIn(json: Json): Json | undefined {
    let value: Json | undefined = json;
    for (const [depth, step] of this.steps.entries()) {
      const key: string | undefined = isJsonObject(value)
        ? memberSpelledLike(value, step, this.taken[depth] ?? [])
        : step;
      if (value === undefined || key === undefined) return undefined;
      value = valueAt(value, [key]);
    }
    return value;
  }
}
