import { readFile, stat } from "node:fs/promises";
import { validateHeaderValue } from "node:http";
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { Environment } from "../../../config/settings.js";
import { hasCode } from "../../../errors.js";
import { hostAndPort } from "../../../system/hosts.js";
import { authorizationIn, secretsOf } from "../credentials.js";
import type { Feeds } from "../feeds.js";
import { certificatesIn } from "../trust.js";

export interface FeedOptions {
  /** Used unless the URL has credentials of its own. */
  authorization?: string | undefined;
  /** The feed's files can lie anywhere on its host, so the login has to hold there too. */
  wholeHost?: boolean;
}

/** Collects what the package managers' settings say. No notice quotes a setting, which might be a secret. */
export class Findings {
  readonly variables: Record<string, string> = {};
  readonly files: Record<string, string> = {};
  readonly home: string;
  readonly configHome: string;
  readonly #hosts = new Set<string>();
  readonly #logins: Feeds["logins"] = [];
  readonly #widerLogins: Feeds["logins"] = [];
  readonly #folders = new Set<string>();
  readonly #notices = new Set<string>();
  readonly #certificates = new Set<string>();
  readonly #texts = new Map<string, string>();
  #proxy: Feeds["proxy"] | undefined;

  constructor(readonly env: Environment) {
    this.home = env.HOME || homedir();
    this.configHome = env.XDG_CONFIG_HOME || join(this.home, ".config");
  }

  /** Undefined if the file is missing, or, with a notice, if it cannot be read or parsed. */
  async read<T>(path: string, parse: (text: string) => T | Promise<T>): Promise<T | undefined> {
    try {
      const text = await readFile(path, "utf8");
      this.#texts.set(path, text);
      return await parse(text.replace(/^\uFEFF/, ""));
    } catch (error) {
      if (!hasCode(error, "ENOENT", "ENOTDIR")) {
        this.notice(
          `${path} is unreadable or malformed, so installs go without its settings. Mend the file.`,
        );
      }
      return undefined;
    }
  }

  notice(text: string): void {
    this.#notices.add(text);
  }

  /** Records a feed, and returns its address with no credentials. `source` names the setting for a notice. */
  feed(address: string, source: string, { authorization, wholeHost }: FeedOptions = {}): string | undefined {
    const url = URL.canParse(address) ? new URL(address) : undefined;
    if (isAbsolute(address) || (url?.protocol === "file:" && !url.host)) {
      this.#folders.add(resolve(url ? fileURLToPath(url) : address));
      return address;
    }
    if (!url || !/^https?:$/.test(url.protocol)) {
      this.notice(
        `${source} is not an http or https URL or a full path, so installs go without it. Mend it.`,
      );
      return undefined;
    }
    this.#hosts.add(hostAndPort(url));
    const clean = `${url.origin}${url.pathname}`;
    const login = authorizationIn(url) ?? authorization;
    if (login && this.#isHeader(login, source)) {
      let folder = new URL(clean.replace(/\/?$/, "/"));
      this.#logins.push({ prefix: folder.href, authorization: login });
      // Each folder above, so that of two feeds on one host the nearer one's login is used.
      while (wholeHost && folder.pathname !== "/") {
        folder = new URL("..", folder);
        this.#widerLogins.push({ prefix: folder.href, authorization: login });
      }
    }
    return url.pathname === "/" && !address.endsWith("/") ? url.origin : clean;
  }

  /** There is one company proxy: that of the first settings to name any. */
  proxy(
    source: string,
    http: string | undefined,
    https: string | undefined,
    except: string | undefined,
  ): void {
    if (this.#proxy) return;
    const [plain, secure] = [http, https].map((address) => {
      if (!address) return undefined;
      const url = address.includes("://") ? address : `http://${address}`;
      if (/^https?:/i.test(url) && URL.canParse(url)) return new URL(url).href;
      this.notice(`The proxy in ${source} is not an http or https URL, so installs go without it. Mend it.`);
      return undefined;
    });
    if (!plain && !secure) return;
    const exceptions = `${except ?? ""},${this.env.no_proxy || this.env.NO_PROXY || ""}`.split(/[\s,|]+/);
    this.#proxy = {
      ...(plain && { http: plain }),
      ...(secure && { https: secure }),
      except: [...new Set(exceptions.filter(Boolean))],
    };
  }

  trust(pem: string): void {
    for (const certificate of certificatesIn(pem)) this.#certificates.add(certificate);
  }

  async trustFile(path: string | undefined): Promise<void> {
    if (path) await this.read(this.fromHome(path), (pem) => this.trust(pem));
  }

  fromHome(path: string): string {
    return path.replace(/^~(?=\/)/, () => this.home);
  }

  async feeds(): Promise<Feeds> {
    const logins = [...this.#logins, ...this.#widerLogins];
    const folders = [];
    for (const folder of this.#folders) if (await stat(folder).catch(() => false)) folders.push(folder);
    const feeds = {
      hosts: [...this.#hosts].sort(),
      logins: [...new Map(logins.map((login) => [JSON.stringify(login), login])).values()],
      proxy: this.#proxy ?? { except: [] },
      variables: this.variables,
      files: this.files,
      folders,
      notices: [...this.#notices],
      certificates: [...this.#certificates],
    };
    const secrets = secretsOf(feeds);
    const holders = [...this.#texts].filter(([, text]) => secrets.some((secret) => text.includes(secret)));
    return { ...feeds, privateFiles: holders.map(([path]) => path) };
  }

  #isHeader(authorization: string, source: string): boolean {
    try {
      validateHeaderValue("authorization", authorization);
      return true;
    } catch {
      this.notice(`The token for ${source} has a character that HTTP does not allow. Mend it.`);
      return false;
    }
  }
}
