import type { JSX } from "preact";
import type { FeatureRecord } from "../../jobs/features/record.js";
import { setQuery } from "../state/address.js";
import { type Filter, gradeOf, matches, STATES, stateOf } from "./standing.js";

interface Props {
  features: readonly FeatureRecord[];
  filter: Filter;
}

export function Filters({ features, filter }: Props): JSX.Element {
  // Each count is what its button would show, given the other filters.
  const states = features.filter((one) => matches(one, { ...filter, status: "" })).map(stateOf);
  const present = new Set<string>([...features.map(stateOf), filter.status]);
  const chip = (value: string, label: string, count: number, tone = ""): JSX.Element => (
    <button
      key={value}
      type="button"
      class={tone && `is-${tone}`}
      aria-pressed={filter.status === value}
      onClick={() => setQuery("status", filter.status === value ? undefined : value)}
    >
      {label} <strong>{count}</strong>
    </button>
  );
  return (
    <search class="stack tight" aria-label="Filter the features">
      <fieldset class="row state-filters" aria-label="Filter by status">
        {chip("", "all", states.length)}
        {Object.entries(STATES)
          .filter(([state]) => present.has(state))
          .map(([state, { label, tone }]) =>
            chip(state, label, states.filter((one) => one === state).length, tone),
          )}
      </fieldset>
      <div class="row">
        <input
          type="search"
          class="grow"
          aria-label="Filter by text"
          placeholder="Filter by id, description or steps"
          value={filter.q}
          onInput={({ currentTarget }) => setQuery("q", currentTarget.value)}
        />
        <Choice
          name="category"
          all="All categories"
          chosen={filter.category}
          values={features.map(({ category }) => category)}
        />
        <Choice name="grade" all="All grades" chosen={filter.grade} values={features.map(gradeOf)} />
      </div>
    </search>
  );
}

interface ChoiceProps {
  name: keyof Filter;
  all: string;
  chosen: string;
  values: readonly (string | null | undefined)[];
}

function Choice({ name, all, chosen, values }: ChoiceProps): JSX.Element | null {
  const options = [...new Set([...values, chosen].flatMap((value) => value || []))].sort();
  if (options.length === 0) return null;
  return (
    <select
      aria-label={`Filter by ${name}`}
      value={chosen}
      onChange={({ currentTarget }) => setQuery(name, currentTarget.value)}
    >
      <option value="">{all}</option>
      {options.map((value) => (
        <option key={value} value={value}>
          {value}
        </option>
      ))}
    </select>
  );
}
