import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { BatchRecord, FeatureRecord } from "../../jobs/features/record.js";
import { spendingOn } from "../../jobs/features/spending.js";
import { Badge } from "../parts/badge.js";
import { counted, dollars } from "../parts/format.js";
import { Notice } from "../parts/notice.js";
import { setQuery, useAddress } from "../state/address.js";
import { FeatureDetail } from "./feature-detail.js";
import { reveal, rowId } from "./feature-link.js";
import { Filters } from "./filters.js";
import { FILTERS, filterIn, gradeOf, lookOf, matches, STATES, stateOf } from "./standing.js";

const ROWS_AT_ONCE = 500;
const MOST_DOTS = 4;
/** Less than this rounds to nothing. */
const LEAST_USD = 0.00005;

/** In the order of the file, so that no row moves while a batch runs. */
export function FeatureList({ batch }: { batch: BatchRecord }): JSX.Element {
  const { query } = useAddress();
  const [limit, setLimit] = useState(ROWS_AT_ONCE);
  const { preparation, features } = batch;
  const filter = filterIn(query);
  const openId = query.get("feature");
  // A feature may be called "plan" too.
  const open = [...features, ...preparation].find(({ id }) => id === openId);
  const [isPreparationOpen, setPreparationOpen] = useState(false);
  const opened = (isPreparationOpen && preparation.find(({ id }) => id === openId)) || open;
  useEffect(() => {
    if (openId) reveal(openId);
  }, [openId]);

  const matching = features.filter((feature) => matches(feature, filter));
  const listed = new Set(matching.slice(0, limit));
  // The open one stays, so that it is not taken from under its reader when its status changes.
  const shown = features.filter((feature) => listed.has(feature) || feature === opened);
  const rows = (some: readonly FeatureRecord[]): JSX.Element[] =>
    some.map((feature) => (
      <li key={feature.id}>
        <FeatureRow
          feature={feature}
          isOpen={feature === opened}
          onToggle={() => {
            setPreparationOpen(some === preparation);
            setQuery("feature", feature === opened ? undefined : feature.id);
          }}
        />
        {feature === opened && <FeatureDetail batch={batch} feature={feature} />}
      </li>
    ));

  return (
    <>
      {openId && !open && <Notice tone="warn">This batch has no feature "{openId}".</Notice>}
      {preparation.length > 0 && (
        <section class="stack tight" aria-label="Before the features">
          <h2 class="overline">Before the features</h2>
          <ul class="card feature-rows">{rows(preparation)}</ul>
        </section>
      )}
      {features.length > 0 && (
        <section class="stack tight" aria-label="Features">
          <h2 class="overline">Features</h2>
          <Filters features={features} filter={filter} />
          <div class="card feature-rows">
            <div class="feature-row headings muted small" aria-hidden="true">
              <span class="state">Status</span>
              <span class="id">Id</span>
              <span class="text">Feature</span>
              <span class="category">{features.some(({ category }) => category) && "Category"}</span>
              <span class="grade">Grade</span>
              <span class="tries">Attempts</span>
              <span class="cost figure">Cost</span>
            </div>
            <ul>{rows(shown)}</ul>
            {matching.length === 0 && <p class="empty">No feature matches.</p>}
          </div>
          <div class="row muted small">
            <span role="status">
              {matching.length === features.length ? "" : `${matching.length} of `}
              {counted(features.length, "feature")}
            </span>
            {matching.length > limit && (
              <button type="button" class="link" onClick={() => setLimit(limit + ROWS_AT_ONCE)}>
                Show more features
              </button>
            )}
            {FILTERS.some((name) => filter[name]) && (
              <button type="button" class="link" onClick={clearFilters}>
                Clear the filters
              </button>
            )}
          </div>
        </section>
      )}
      <Total batch={batch} />
    </>
  );
}

function clearFilters(): void {
  for (const name of FILTERS) setQuery(name, undefined);
}

interface RowProps {
  feature: FeatureRecord;
  isOpen: boolean;
  onToggle(): void;
}

function FeatureRow({ feature, isOpen, onToggle }: RowProps): JSX.Element {
  const { id, description, category, attempts } = feature;
  const { label, tone } = STATES[stateOf(feature)];
  const { own } = spendingOn(attempts);
  const grade = gradeOf(feature);
  return (
    <button type="button" id={rowId(id)} class="feature-row" aria-expanded={isOpen} onClick={onToggle}>
      <span class="state">
        <Badge tone={tone}>{label}</Badge>
      </span>
      <span class="id clipped mono" title={id}>
        {id}
      </span>
      <span class="text clipped">{description}</span>
      <span class="category clipped muted small">{category}</span>
      <span class={`grade small ${grade ?? ""}`}>{grade}</span>
      <span class="tries">
        {attempts.length > 0 && (
          <span class="dots" role="img" aria-label={counted(attempts.length, "attempt")}>
            {attempts.slice(-MOST_DOTS).map((attempt) => (
              <i key={attempt.run_id} class={`is-${lookOf(attempt, feature).tone}`} />
            ))}
            {attempts.length > 1 && <span class="muted small">{attempts.length}</span>}
          </span>
        )}
      </span>
      <span class="cost figure small">{own !== 0 && dollars(own)}</span>
    </button>
  );
}

/** Accounts for every dollar of the heading's figure, and keeps those of earlier batches apart. */
function Total({ batch }: { batch: BatchRecord }): JSX.Element {
  const { own, earlier } = spendingOn(
    [...batch.preparation, ...batch.features].flatMap(({ attempts }) => attempts),
  );
  const rest = batch.cost_usd - (own ?? 0);
  const others = batch.audit.length > 0 ? "the audit and other work" : "work that no row shows";
  return (
    <p class="muted small batch-total">
      This batch has cost {dollars(batch.cost_usd)}
      {own === null && ", counting a model that has no price at an assumed one"}
      {own !== null &&
        rest >= LEAST_USD &&
        `: ${dollars(own)} for the attempts above, and ${dollars(rest)} for ${others}`}
      .
      {earlier !== 0 &&
        ` Earlier batches spent ${earlier === null ? "an unknown amount" : `another ${dollars(earlier)}`} on these features.`}
    </p>
  );
}
