import type { JSX } from "preact";

interface Props<Name> {
  names: readonly Name[];
  chosen: Name;
  onChoose(name: NoInfer<Name>): void;
}

export function Tabs<Name extends string>({ names, chosen, onChoose }: Props<Name>): JSX.Element {
  return (
    <div class="tabs">
      {names.map((name) => (
        <button key={name} type="button" aria-pressed={name === chosen} onClick={() => onChoose(name)}>
          {name}
        </button>
      ))}
    </div>
  );
}
