import { FieldError } from "../../../errors.js";

const SERVICES = "dev.azure.com";
const OLD_HOST = /^([^.]+)\.visualstudio\.com$/;
const CLONE_PATH = /^(.*)\/_git\/(?:_(?:full|optimized)\/)?([^/]+?)(?:\.git)?\/*$/;

/** Where a repository is. Each part is encoded for a URL. */
export interface Address {
  origin: string;
  /** The path of the organisation, which a server calls a collection. */
  collection: string;
  project: string;
  name: string;
}

export function addressOf(repo: URL): Address {
  const [, above, name] = CLONE_PATH.exec(repo.pathname) ?? [];
  if (above === undefined || !name) {
    throw new FieldError(
      "repo",
      `${repo.origin}${repo.pathname} is not an Azure DevOps URL, which ends in /PROJECT/_git/NAME.`,
    );
  }
  // A clone URL may leave out a project that is named like its repository, but the API needs it.
  const path = collectionPathAt(repo.hostname).test(above) ? `${above}/${name}` : above;
  const end = path.lastIndexOf("/");
  return {
    origin: repo.origin,
    collection: path.slice(0, end),
    project: reencoded(path.slice(end + 1)),
    name: reencoded(name),
  };
}

function collectionPathAt(hostname: string): RegExp {
  if (OLD_HOST.test(hostname)) return /^(\/DefaultCollection)?$/i;
  return hostname === SERVICES ? /^\/[^/]+$/ : /^(\/tfs)?\/[^/]+$/i;
}

/** The same for every form of one repository's clone URL, but for case. */
export function webAddressesOf(repo: URL): { repo: string; project: string } {
  const { origin, collection, project, name } = addressOf(repo);
  const page = `${organisationAt(origin + collection)}/${project}`;
  return { repo: `${page}/_git/${name}`, project: page };
}

/** One spelling of an organisation's address. Those on visualstudio.com are also on dev.azure.com. */
export function organisationAt(url: string): string {
  const { origin, hostname, pathname } = new URL(url);
  const name = OLD_HOST.exec(hostname)?.[1];
  if (name) return `https://${SERVICES}/${name}`;
  return origin + pathname.replace(/\/+$/, "").split("/").map(reencoded).join("/");
}

/** The service keeps its identities on a host of their own, and a server does not. */
export function identitiesAt(organisation: string): string {
  const { hostname, pathname } = new URL(organisationAt(organisation));
  return `${hostname === SERVICES ? `https://vssps.${SERVICES}${pathname}` : organisation}/_apis/identities`;
}

function reencoded(segment: string): string {
  try {
    return encodeURIComponent(decodeURIComponent(segment));
  } catch {
    return segment;
  }
}
