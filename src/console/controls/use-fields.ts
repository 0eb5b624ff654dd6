import { useState } from 'react';

export interface Binding<Value> {
  value: Value;
  onChange: (value: Value) => void;
}

/** A form's values, and for each name the props that tie a field to it. */
export function useFields<Values extends object>(
  initial: Values,
): [Values, <Name extends keyof Values>(name: Name) => Binding<Values[Name]>] {
  const [values, setValues] = useState(initial);
  return [
    values,
    (name) => ({
      value: values[name],
      onChange: (value) => setValues((before) => ({ ...before, [name]: value })),
    }),
  ];
}
