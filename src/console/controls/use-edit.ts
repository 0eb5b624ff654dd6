import { useState } from 'react';
import { ApiError, call } from '../rest/client';

interface Versioned {
  version: string;
}

interface Edit<Thing> {
  /** Undefined for a new one. */
  opened: Thing | undefined;
  /** Brings someone else's changes into the form, and says what they are. */
  takeIn: (before: Thing, present: Thing) => string;
}

/** Gives a way to save settings that never undoes a change which the user has not seen. */
export function useEdit<Thing extends Versioned>({
  opened,
  takeIn,
}: Edit<Thing>): (path: string, settings: object) => Promise<void> {
  // The page goes on reading behind the form, but the form shows what there was when it opened.
  const [seen, setSeen] = useState(opened);

  return async (path, settings) => {
    try {
      await call('PUT', path, { ...settings, version: seen?.version ?? null });
    } catch (error) {
      if (!(seen && error instanceof ApiError && error.problem.conflict === 'changed')) throw error;
      const present = await call<Thing>('GET', path);
      setSeen(present);
      throw new Error(
        `Not saved, as someone else made a change meanwhile. ${takeIn(seen, present)} The form now has their changes and yours. Check it, and save again.`,
        { cause: error },
      );
    }
  };
}
