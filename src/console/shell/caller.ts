import { createContext, use } from 'react';
import type { Info } from '../rest/types';

export const InfoContext = createContext<Info | undefined>(undefined);

export function useInfo(): Info {
  const info = use(InfoContext);
  if (!info) throw new Error('Nobody is signed in');
  return info;
}

/** The API refuses a viewer's changes; this keeps them from being offered. */
export function useMayChange(): boolean {
  return useInfo().caller.role === 'operator';
}
