import { useRef, useState } from 'preact/hooks';

export type Update<Value> = (change: (value: Value) => Value) => void;

/** State that this browser keeps. A change starts from what is stored, so that no tab undoes another's. */
export function useStored<Value>(key: string, initial: Value): [Value, Update<Value>] {
  const read = (): Value => (JSON.parse(localStorage.getItem(key) ?? 'null') as Value | null) ?? initial;
  const [value, setValue] = useState(read);
  const update = useRef<Update<Value>>((change) => {
    const next = change(read());
    setValue(next);
    localStorage.setItem(key, JSON.stringify(next));
  });
  return [value, update.current];
}
