import { randomUUID } from "node:crypto";
import type { Settings } from "../config/settings.js";
import { messageOf } from "../errors.js";
import { within } from "../system/time-limit.js";
import { clip } from "../text.js";
import { connect } from "./exporters.js";
import { Refusal } from "./refusal.js";
import type { Target } from "./settings.js";
import { type Span, spanIdOf, traceIdOf } from "./span.js";

export type ProbeResult = { destination: Target["kind"] } & (
  | { accepted: true }
  /** `isDenied` is for a 401 or a 403. The reason then says what to grant or correct. */
  | { accepted: false; reason: string; isDenied: boolean }
);

const LIMIT_SECONDS = 30;

/** Sends by a connection of its own, so that no other batch's fate is taken for its. */
export async function probe(target: Target, settings: Settings): Promise<ProbeResult> {
  try {
    await within(LIMIT_SECONDS, () => sendProbe(target, settings));
    return { destination: target.kind, accepted: true };
  } catch (error) {
    const isDenied = error instanceof Refusal && error.isDenied;
    const said = clip(messageOf(error), 300);
    const reason = isDenied ? `${said.replace(/\.$/, "")}. ${remedyForDenial(target)}` : said;
    return { destination: target.kind, accepted: false, reason, isDenied };
  }
}

async function sendProbe(target: Target, settings: Settings): Promise<void> {
  await (await connect(target, settings))([probeSpan()]);
  if (target.kind !== "Application Insights") return;
  // The alerts rest on what the client sends, and it goes another way than spans do.
  const { connectClient } = await import("./insights-client.js");
  await connectClient(target, settings)([{ kind: "event", name: "sixphase.probe", attributes: {} }]);
}

function probeSpan(): Span {
  const [id, now] = [randomUUID(), Date.now()];
  return {
    traceId: traceIdOf(id),
    id: spanIdOf(id, "probe"),
    name: "probe",
    start: now,
    end: now,
    attributes: { "sixphase.span": "probe" },
  };
}

function remedyForDenial(target: Target): string {
  switch (target.kind) {
    case "Application Insights":
      return target.needsToken
        ? "The managed identity needs the role Monitoring Metrics Publisher on that resource. A new role can take some minutes to count."
        : 'The resource wants a sign-in. Set APPLICATIONINSIGHTS_AUTHENTICATION_STRING to "Authorization=AAD", and give the managed identity the role Monitoring Metrics Publisher.';
    case "OTLP":
      return "Check the key in OTEL_EXPORTER_OTLP_HEADERS.";
    case "Langfuse":
      return "Check LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY, and that LANGFUSE_BASE_URL is their region's.";
  }
}
