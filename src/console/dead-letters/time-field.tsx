import { useRef, type ReactNode } from 'react';
import { TextField } from '../controls/fields';
import type { Binding } from '../controls/use-fields';

/** Text, so that it takes an age or a pasted time, with the browser's own picker beside it. */
export function TimeField(
  props: Binding<string> & { label: string; placeholder: string },
): ReactNode {
  const picker = useRef<HTMLInputElement>(null);
  return (
    <div className="time-field">
      <TextField {...props} />
      <input
        ref={picker}
        type="datetime-local"
        onChange={({ target }) => props.onChange(target.value.replace('T', ' '))}
      />
      <button
        type="button"
        aria-label={`Pick a time for ${props.label}`}
        onClick={() => picker.current?.showPicker()}
      >
        Pick
      </button>
    </div>
  );
}
