import type { JSX } from "preact";
import type { BatchRecord, FeatureRecord } from "../../jobs/features/record.js";
import type { Family, Member } from "../../runs/family.js";
import type { RunRecord } from "../../runs/record.js";
import { askedOf } from "../../runs/record-facts.js";
import { firstLine } from "../../text.js";
import { StatusBadge, VerdictBadge } from "../parts/badge.js";
import { words } from "../parts/format.js";
import { Failure } from "../parts/notice.js";
import { featureLink, runLink } from "../state/address.js";
import { type Loaded, useLoaded } from "../state/polling.js";
import { useSession } from "../state/session.js";

const DEEPEST_INDENT = 4;

export const RELATION_NAMES: Record<NonNullable<Member["relation"]>, string> = {
  fork: "Fork",
  revision: "Revision",
  turn: "Later turn",
  child: "Delegated",
  shadow: "Shadow",
};

/** With the feature that the run worked on, if it is a batch's. */
type Kin = Family & { feature?: FeatureRecord };

/** It is read again whenever any run starts, ends or begins to wait. */
export function useFamily(
  { id, batch_id, status }: RunRecord,
  unfinished: readonly RunRecord[],
): Loaded<Kin> {
  const { client } = useSession();
  const load = async (): Promise<Kin> => {
    // A run can outlive its batch.
    const [family, batch] = await Promise.all([
      client.family(id),
      batch_id && client.batch(batch_id).catch(() => null),
    ]);
    return { ...family, feature: batch ? featureOf(family, batch) : undefined };
  };
  return useLoaded(load, [client, id, status, unfinished.map((run) => run.id + run.status).join()]);
}

function featureOf(
  { members: [eldest] }: Family,
  { preparation, features }: BatchRecord,
): FeatureRecord | undefined {
  return [...preparation, ...features].find(({ attempts }) =>
    attempts.some(({ runs }) => Object.values(runs).includes(eldest?.run.id ?? "")),
  );
}

/** The other runs that have a part in a run's branch. */
export interface BranchHistory {
  /** Oldest first. */
  earlier: RunRecord[];
  /** The newest that has added to it since, or may be about to. */
  later?: RunRecord;
}

export function historyOfBranch(run: RunRecord, family: Family | undefined): BranchHistory {
  const all = family?.members.map((member) => member.run) ?? [];
  const branchOf = ({ branch, revision }: RunRecord): string | undefined => branch ?? revision?.branch;
  const others = all.filter(
    (other) => branchOf(run) && branchOf(other) === branchOf(run) && (other.commit || !other.stop_reason),
  );
  const before = others.filter(({ created_at }) => created_at < run.created_at);
  // A fork of a revision has a branch of its own, with all that the revision's had.
  const forked = all.find(({ id }) => id === (before[0] ?? run).forked_from?.run_id);
  const inherited = forked?.graded_from ? historyOfBranch(forked, family).earlier : [];
  return {
    earlier: [...inherited, ...before],
    later: others.findLast(({ created_at }) => created_at > run.created_at),
  };
}

export function FamilyView({
  run,
  family: { value, error },
}: {
  run: RunRecord;
  family: Loaded<Kin>;
}): JSX.Element | null {
  const { members = [], feature, is_cut, unreadable } = value ?? {};
  if (members.length < 2 && !feature && !unreadable && (value || error === undefined)) return null;
  return (
    <section class="card stack tight family small" aria-label="Family">
      <h2 class="overline">Family</h2>
      {!value && <Failure error={error} lead="Later runs cannot be listed." />}
      {feature && run.batch_id && <Attempts id={run.id} batchId={run.batch_id} feature={feature} />}
      {members.length > 1 && (
        <ol>
          {members.map((member) => (
            <Relative key={member.run.id} {...member} isShown={member.run.id === run.id} />
          ))}
        </ol>
      )}
      {is_cut && <p class="muted">The oldest are left out.</p>}
      {unreadable && <p class="muted">Some of it cannot be read.</p>}
    </section>
  );
}

function Relative({ relation, depth, run, isShown }: Member & { isShown: boolean }): JSX.Element {
  return (
    <li style={{ "--depth": Math.min(depth, DEEPEST_INDENT) }} aria-current={isShown ? "page" : undefined}>
      <a class="clipped" href={runLink(run.id)}>
        {firstLine(askedOf(run), 120)}
      </a>
      <div class="row">
        <span class="muted grow">{relation ? RELATION_NAMES[relation] : "First run"}</span>
        {run.status === "completed" ? <VerdictBadge run={run} /> : <StatusBadge status={run.status} />}
      </div>
    </li>
  );
}

function Attempts({
  id,
  batchId,
  feature,
}: {
  id: string;
  batchId: string;
  feature: FeatureRecord;
}): JSX.Element {
  return (
    <>
      <p class="prose">
        Attempts at <a href={featureLink(batchId, feature.id)}>{feature.id}</a>
      </p>
      <ol>
        {feature.attempts.map(({ run_id, runs, outcome, thinking_level }, index) => (
          <li key={run_id} aria-current={Object.values(runs).includes(id) ? "step" : undefined}>
            <p>
              <strong>Attempt {index + 1}</strong> at {thinking_level}: {words(outcome ?? "under way")}
            </p>
            <div class="row">
              {Object.entries(runs).map(([stage, runId]) => (
                <a key={stage} href={runLink(runId)} aria-current={runId === id ? "page" : undefined}>
                  {stage}
                </a>
              ))}
            </div>
          </li>
        ))}
      </ol>
    </>
  );
}
