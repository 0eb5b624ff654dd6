import { hash } from 'node:crypto';
import { ConflictException } from '@nestjs/common';

/**
 * A digest of the settings, and not a counter. So it also changes when an older instance, which knows
 * nothing of versions, changes them.
 */
export function versionOf(settings: object): string {
  return hash('sha256', JSON.stringify(settings, inFixedForm)).slice(0, 16);
}

/** The part of an exchange that has a version. The order of its queues means nothing. */
export function bindingsOf({ queues }: { queues: string[] }): string[] {
  return [...queues].sort();
}

/** PostgreSQL reorders keys, and a setting that is null means the same as one that is left out. */
function inFixedForm(_: string, value: unknown): unknown {
  if (value === null) return undefined;
  if (typeof value !== 'object' || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([one], [other]) => (one < other ? -1 : 1)));
}

/** `version` is that of the settings which the caller edited: null for none, and undefined for any. */
export function refuseIfStale(
  name: string,
  version: string | null | undefined,
  { present, wanted }: { present: object | undefined; wanted: object },
): void {
  if (version === undefined) return;
  if (version === null) {
    if (present) throw nameIsTaken(name);
    return;
  }
  if (!present)
    throw conflict('deleted', `"${name}" has been deleted. If you still need it, make it anew`);
  // Settings that are as wanted already are those of a request that is repeated after a lost answer.
  if (![version, versionOf(wanted)].includes(versionOf(present))) {
    throw conflict(
      'changed',
      `Someone has changed "${name}" since you read it. Read it again, and make your change to that`,
    );
  }
}

export function nameIsTaken(name: string): ConflictException {
  return conflict('taken', `The name "${name}" is taken. Choose another`);
}

function conflict(kind: 'taken' | 'deleted' | 'changed', message: string): ConflictException {
  return new ConflictException({ message, more: { conflict: kind } });
}
