// The repositories whose issues and pull requests Sixphase takes work from.

import { z } from "zod";
import type { Config } from "../config/load.js";
import { findRemote, type Remote } from "../config/remotes.js";
import { isPlainUrl } from "../config/urls.js";
import { messageOf, UserError } from "../errors.js";
import { requirementSchema } from "../runs/proof-schema.js";
import { plainRepo } from "../runs/revisions.js";
import { webAddressesOf } from "../workspace/forges/azure-devops/address.js";
import type { Notification } from "../workspace/forges/topics.js";
import { gitHubAddress } from "../workspace/git/github-address.js";

const listingSchema = z.strictObject({
  workflow: z.string().min(1).describe("The workflow for work on an issue."),
  ref: z
    .string()
    .min(1)
    .optional()
    .describe(
      "The branch that work on an issue starts from, and that its pull request is for. The default is the repository's default branch.",
    ),
  require: requirementSchema
    .optional()
    .describe(
      "The least grade for which the status `sixphase/proof` passes. Where none is given, that is `verified`.",
    ),
  max_cost_usd: z
    .number()
    .positive()
    .describe("The cap on one pull request in dollars, for its first run and all its revisions."),
  max_ci_revisions: z.int().nonnegative().describe("How often failed CI may revise one pull request."),
  area_path: z
    .union([z.string().min(1), z.literal(false)], "must be an area path, or false.")
    .optional()
    .describe(
      "On Azure DevOps, the area of the work items that are this repository's, or `false` for none. The default is the whole project, and the longest path wins.",
    ),
});

export const forgeSchema = z.strictObject({
  defaults: listingSchema
    .omit({ area_path: true })
    .describe("What every listed repository has, unless its entry says otherwise."),
  repositories: z
    .array(
      z.union([
        z.string(),
        listingSchema.partial().extend({ repo: z.string().describe("The repository's URL.") }),
      ]),
      "must be a list of URLs, or of entries that each have a repo.",
    )
    .describe(
      "The repositories, each as a URL or as an entry. Each needs a remote that publishes, and must be under `SIXPHASE_REPOS`.",
    ),
});

export type Provider = NonNullable<Remote["provider"]>;

export interface Listing extends z.infer<typeof listingSchema> {
  /** As the operator wrote it. */
  repo: string;
  remote: Remote;
  provider: Provider;
  /** The same for every way of writing the repository's address. */
  address: string;
  /** Azure DevOps: its project's address, and the area path of its work items, which ends in a backslash. */
  items?: { project: string; area: string };
}

type Listed = Pick<Config<{ forge: z.infer<typeof forgeSchema> }>, "service" | "workflows">;

export function listingsIn({ service, workflows }: Listed): Listing[] {
  const listings: Listing[] = [];
  for (const entry of service.forge.repositories) {
    const { repo, ...stated } = typeof entry === "string" ? { repo: entry } : entry;
    const refusal = (why: string): UserError =>
      new UserError(`service.yaml: forge.repositories: ${repo} ${why}`);
    const settings = { ...service.forge.defaults, ...stated };
    const remote = isPlainUrl(repo) ? findRemote(service.remotes, repo) : undefined;
    if (!remote?.publish || !remote.provider)
      throw refusal('must be an https URL that an entry under "remotes" covers, with publish: true.');
    if (!workflows.has(settings.workflow))
      throw refusal(`names the workflow "${settings.workflow}", and there is none.`);
    const listing = {
      ...settings,
      repo,
      remote,
      provider: remote.provider,
      ...placeOf(repo, remote, settings.area_path, refusal),
    };

    if (listings.some(({ address }) => address === listing.address)) throw refusal("is listed twice.");
    const rival =
      listing.items && listings.find(({ items }) => JSON.stringify(items) === JSON.stringify(listing.items));
    if (rival)
      throw refusal(
        `would take the same work items as ${rival.repo}. Give each an area_path of its own, or one "area_path: false".`,
      );
    listings.push(listing);
  }
  return listings;
}

/** A work item goes to the repository with the longest area path that covers it. */
export function listingFor(listings: readonly Listing[], from: Notification["from"]): Listing | undefined {
  if ("repo" in from) return listings.find(({ address }) => address === plainRepo(from.repo));
  return listings
    .filter(
      ({ items }) => items?.project === plainRepo(from.project) && asFolder(from.area).startsWith(items.area),
    )
    .sort((a, b) => (b.items?.area.length ?? 0) - (a.items?.area.length ?? 0))[0];
}

function placeOf(
  repo: string,
  remote: Remote,
  area: Listing["area_path"],
  refusal: (why: string) => UserError,
): Pick<Listing, "address" | "items"> {
  try {
    if (remote.provider === "github") {
      gitHubAddress(remote, new URL(repo));
      return { address: plainRepo(repo) };
    }
    const addresses = webAddressesOf(new URL(repo));
    const items =
      area === false
        ? undefined
        : { project: plainRepo(addresses.project), area: area ? asFolder(area) : "" };
    return { address: plainRepo(addresses.repo), items };
  } catch (error) {
    throw refusal(`is not one repository. ${messageOf(error).replace(/^repo: /, "")}`);
  }
}

function asFolder(area: string): string {
  return `${area
    .toLowerCase()
    .replaceAll("/", "\\")
    .replace(/^\\+|\\+$/g, "")}\\`;
}
