import { isDeepStrictEqual } from "node:util";
import { Functions } from "../../../dist/src/host/functions.js";
import { Router } from "../../../dist/src/host/router.js";
import { context, never, victimIn, victimMarked } from "./victim.mjs";

const { handle } = Router.prototype;
Router.prototype.handle = function (request, access) {
  const victim = victimMarked(request.headers.get("idempotency-key"));
  const answer = () => handle.call(this, request, access);
  return victim ? context.run({ victim }, answer) : answer();
};

const { invoke } = Functions.prototype;
const outcomeOf = ({ kind, value, ending }) => JSON.parse(JSON.stringify({ kind, value, ending }));

Functions.prototype.invoke = async function (name, input) {
  const victim = input?.key && victimIn(input.runId);
  if (!victim) return invoke.call(this, name, input);
  if (victim.isFrozen) return never;

  const deliver = () => context.run({ victim }, () => invoke.call(this, name, structuredClone(input)));
  const agreed = (first, second) => {
    if (!isDeepStrictEqual(outcomeOf(first), outcomeOf(second)))
      victim.tell({ type: "problem", text: `Two deliveries of ${input.key} had different outcomes.` });
    return second;
  };
  // A late copy arrives along with a later step, or else once the run has ended.
  const due = victim.lateDeliveries.filter((late) => --late.lag === 0);
  victim.lateDeliveries = victim.lateDeliveries.filter((late) => late.lag > 0);
  const copies = Promise.all(due.map((late) => late.deliver()));

  const fault = victim.reach("activity", input.key);
  if (fault?.mode === "together") return agreed(...(await Promise.all([deliver(), deliver()])));
  const [reply] = await Promise.all([deliver(), copies]);
  const again = async () => agreed(reply, await deliver());
  if (fault?.mode === "late") victim.lateDeliveries.push({ lag: fault.lag, deliver: again });
  return fault?.mode === "twice" ? again() : reply;
};
