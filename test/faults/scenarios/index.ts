// A scenario has:
//   name, schedules      how many schedules it gets
//   onlyFaults           the kinds of single fault that it meets, if not all
//   files, config, env   its repository, the operator's config, and more of the service's environment
//   play(user)           what the user does
//   reply(request, user) what the model says, which must not depend on how often it has been asked
//   expectOutcome(trial) what must have come of it
//   cancel(user)         if it ends in a cancel, which is then also sent straight after a crash

import approval from "./approval.js";
import batch from "./batch.js";
import cancel from "./cancel.js";
import cancelledBatch from "./cancelled-batch.js";
import compaction from "./compaction.js";
import conversation from "./conversation.js";
import delegation from "./delegation.js";
import evaluation from "./evaluation.js";
import fork from "./fork.js";
import outage from "./outage.js";
import packages from "./packages.js";
import plain from "./plain.js";
import proof from "./proof.js";
import revision from "./revision.js";
import unconfined from "./unconfined.js";

export const SCENARIOS = [
  plain,
  unconfined,
  batch,
  cancelledBatch,
  delegation,
  fork,
  revision,
  conversation,
  compaction,
  cancel,
  outage,
  approval,
  packages,
  proof,
  evaluation,
];
