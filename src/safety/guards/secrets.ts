import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import { LRUCache } from "lru-cache";
import type { Environment } from "../../config/settings.js";
import { isServiceVariable } from "../../workspace/sandbox/variables.js";
import { type Occurrence, occurrences } from "./occurrences.js";

export const REDACTED = "[REDACTED]";

export interface Secret {
  kind: string;
  value: string;
}

/** The part of secretlint's rule interface that the preset's scanners use. */
interface Scanner {
  meta: { id: string };
  create(
    context: {
      createTranslator(): (id: string, data?: object) => object | undefined;
      report(found: { message?: object; range: [number, number] }): void;
    },
    options: object,
  ): { file?(source: { content: string; ext: string; filePath: string }): void };
}

// The rules are called directly, because secretlint's runner keeps a profiler entry for every scan
// for the life of the process. Its one filter is left out: a comment must not switch scanning off.
const SCANNERS = (rules as unknown as Scanner[]).filter(({ meta }) => !meta.id.endsWith("filter-comments"));

/** Unlike secretlint's rule, this finds a key whose lines a tool has numbered or indented. */
const PRIVATE_KEY =
  /-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?=[\s\S]{0,200}?[A-Za-z0-9+/]{40})[\s\S]{0,10000}?-----END [A-Z ]+-----/g;
const NAMED_KEY = /\bsixphase_[a-z0-9._-]{1,64}_[0-9a-f]{64}\b/g;
const STORAGE_KEY = /(?<=AccountKey=)[A-Za-z0-9+/]{86}==/g;
const LOCAL_URL = /^\w[\w+]*:\/\/[^@/]*@(localhost|127\.0\.0\.1|([\w-]+\.)*example\.(com|org))([:/]|$)/;
/** A Compose service's name, or a host that means nothing beyond one machine. A private network's may be real. */
const UNROUTABLE_URL =
  /^\w[\w+]*:\/\/[^@/]*@([a-z][\w-]*|[\w.-]+\.(localhost|test|example|invalid)|host\.docker\.internal|127(\.\d+){3}|0\.0\.0\.0|\[::1\])(:\d+)?([/?][^@]*|["'`,;)]*)$/i;
/** Azurite's and the Cosmos DB emulator's, which are the same for everyone. */
const PUBLISHED_KEYS = [
  "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==",
  "C2y6yDjf5/R+ob0N8A7Cgv30VRDJIWEHLM+4QDU5DE2nQ9nDuVTqobD4b8mGGyPMbIZnqyMsEcaGQy67XIw/Jw==",
];
/** The password is the user's name or a stock word, as in a Compose file or a test of URL parsing. */
const STOCK_LOGIN = /^\w[\w+]*:\/\/(\w+):(\1|pass|password|example|postgres|root|test)@/;
const NEAR = 1000;
const SECRET_NAME =
  /KEY|TOKEN|SECRET|PASSWORD|CONNECTION_STRING|HEADERS?$|^AzureWebJobsStorage$|^SIXPHASE_MCP_/i;

/** Finds secrets by their shape, and by the values that the service itself holds. */
export class Secrets {
  readonly #known: Secret[];
  /** A tool's output is looked at by the tool, by the safety layers and by the log. */
  readonly #scanned = new LRUCache<string, Secret[]>({
    max: 256,
    maxSize: 1_000_000,
    sizeCalculation: (_, text) => text.length,
  });

  constructor(env: Environment) {
    this.#known = Object.entries(env).flatMap(([name, raw]) => {
      const value = raw?.trim() ?? "";
      // Redacting a password such as "postgres" would garble every file that has the word.
      const isDistinctive = isServiceVariable(name)
        ? value.length >= 8
        : /^(?=.*\d)[^/\s]\S{15,}$/.test(value);
      return SECRET_NAME.test(name) && isDistinctive ? spellingsOf({ kind: name, value }) : [];
    });
  }

  learn(secret: Secret): void {
    if (!this.#known.some(({ value }) => value === secret.value)) this.#known.push(...spellingsOf(secret));
  }

  find(text: string): Secret[] {
    // In JSON, a secret that starts a line follows the letter of an escape, and so seems to start no word.
    const unescaped = text.replace(/\\[nrt](?=\w)/g, "\n");
    const found = this.#findIn(text);
    if (unescaped === text) return found;
    const isNew = ({ value }: Secret): boolean =>
      text.includes(value) && !found.some((one) => one.value === value);
    return [...found, ...this.#findIn(unescaped).filter(isNew)];
  }

  #findIn(text: string): Secret[] {
    const matching = (kind: string, pattern: RegExp): Secret[] =>
      (text.match(pattern) ?? []).map((value) => ({ kind, value }));
    return [
      ...this.#known.filter(({ value }) => text.includes(value)),
      ...matching("private key", PRIVATE_KEY),
      ...matching("Sixphase key", NAMED_KEY),
      ...matching("storage key", STORAGE_KEY).filter(({ value }) => !PUBLISHED_KEYS.includes(value)),
      ...(text.length < 16 ? [] : this.#scan(text)).filter(({ value }) => !isDevelopmentLogin(value)),
    ].filter(({ value }) => !LOCAL_URL.test(value) && !STOCK_LOGIN.test(value));
  }

  /** The secrets that a change would bring into a file. */
  addedBy(before: string, after: string): Secret[] {
    const found = this.find(after);
    const old = new Set(locate(found, before).map(({ value }) => value));
    return found.filter(({ value }) => !old.has(value));
  }

  /** Keeps the number of lines, so that line numbers stay right. */
  redact(text: string): string {
    const spans: { start: number; end: number }[] = [];
    for (const { start, value } of locate(this.find(text), text)) {
      const last = spans.at(-1);
      if (last && start < last.end) last.end = Math.max(last.end, start + value.length);
      else spans.push({ start, end: start + value.length });
    }
    const pieces = spans.map(
      ({ start, end }, index) =>
        text.slice(spans[index - 1]?.end ?? 0, start) + text.slice(start, end).replace(/[^\r\n]+/g, REDACTED),
    );
    return pieces.join("") + text.slice(spans.at(-1)?.end ?? 0);
  }

  #scan(text: string): Secret[] {
    const found = this.#scanned.get(text) ?? SCANNERS.flatMap((scanner) => scan(scanner, text));
    this.#scanned.set(text, found);
    return found;
  }

  redactAll<T>(data: T): T {
    return JSON.parse(
      JSON.stringify(data, (_key, value) => (typeof value === "string" ? this.redact(value) : value)),
    );
  }
}

/** As it is, and as JSON writes it. */
function spellingsOf({ kind, value }: Secret): Secret[] {
  return [...new Set([value, JSON.stringify(value).slice(1, -1)])].map((value) => ({ kind, value }));
}

/** A cluster's services have such names too, so a password that looks generated is still taken for a real one. */
function isDevelopmentLogin(value: string): boolean {
  if (!UNROUTABLE_URL.test(value)) return false;
  const password = value.slice(value.indexOf(":", value.indexOf("//")) + 1, value.indexOf("@"));
  return password.length <= 8 || !/\d[a-z]/i.test(password);
}

function locate(secrets: readonly Secret[], text: string): Occurrence[] {
  const values = secrets.map(({ value }) => value);
  return occurrences(text, values);
}

function scan(scanner: Scanner, content: string): Secret[] {
  const kind = scanner.meta.id.replace(/.*-rule-/, "");
  const found: Secret[] = [];
  const report = ({ message = {}, range }: { message?: object; range: [number, number] }): void => {
    // Some rules give a range that stops short of the secret, but their message has it whole.
    const isNear = (value: string): boolean =>
      content.slice(Math.max(0, range[0] - NEAR), range[1] + value.length + NEAR).includes(value);
    const quoted = Object.values(message).find((value) => typeof value === "string" && isNear(value));
    found.push({ kind, value: quoted || content.slice(...range) });
  };
  scanner
    .create({ createTranslator: () => (_id, data) => data, report }, { enableIDScanRule: true })
    .file?.({ content, ext: "", filePath: "text" });
  return found.filter(({ value }) => value.length >= 8);
}
