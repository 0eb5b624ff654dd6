import type { ReactNode } from 'react';
import { CheckField, SelectField } from '../controls/fields';
import type { Binding } from '../controls/use-fields';
import { useQueueNames } from '../dead-letters/queue-names';

export interface Route {
  destination?: string;
  newId?: boolean;
}

/** Where a replay goes, and under which id. */
export function RouteFields({ value, onChange }: Binding<Route>): ReactNode {
  return (
    <>
      <SelectField
        label="Destination"
        options={useQueueNames('The queue that it failed on')}
        value={value.destination ?? ''}
        onChange={(name) => onChange({ ...value, destination: name || undefined })}
      />
      <CheckField
        label="Use a new message id"
        hint="For a message whose id was already used."
        value={value.newId ?? false}
        onChange={(newId) => onChange({ ...value, newId })}
      />
    </>
  );
}
