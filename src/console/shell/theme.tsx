import { useSyncExternalStore, type ReactNode } from 'react';

const KEY = 'dlc.theme';
const system = matchMedia('(prefers-color-scheme: dark)');
const changes = new EventTarget();
const { dataset } = document.documentElement;

const systemTheme = (): string => (system.matches ? 'dark' : 'light');

function apply(): void {
  dataset.theme = localStorage.getItem(KEY) ?? systemTheme();
  changes.dispatchEvent(new Event('change'));
}
apply();
system.addEventListener('change', apply);

function subscribe(listener: () => void): () => void {
  changes.addEventListener('change', listener);
  return () => changes.removeEventListener('change', listener);
}

export function useIsDark(): boolean {
  return useSyncExternalStore(subscribe, () => dataset.theme === 'dark');
}

export function ThemeSwitch(): ReactNode {
  const other = useIsDark() ? 'light' : 'dark';
  function change(): void {
    // Choosing what the system has means following it again.
    if (other === systemTheme()) localStorage.removeItem(KEY);
    else localStorage.setItem(KEY, other);
    apply();
  }
  return (
    <button className="subtle" onClick={change}>
      Use {other} theme
    </button>
  );
}
