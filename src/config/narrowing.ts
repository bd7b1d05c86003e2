import type { Settings } from "./settings.js";
import type { Limits } from "./skills.js";
import type { Permissions, Workflow } from "./workflows.js";

/** What both allow. */
export function narrowPermissions(
  own: Permissions,
  limit: Limits & Pick<Permissions, "side_effects">,
): Permissions {
  return {
    fs_read: own.fs_read && limit.fs_read !== false,
    fs_write: limit.fs_write === false ? false : own.fs_write,
    shell_exec: limit.shell_exec === false ? false : own.shell_exec,
    net_access: own.net_access && limit.net_access !== false,
    packages: own.packages !== false && limit.packages !== false,
    ask_user: own.ask_user && limit.ask_user !== false,
    ...((own.side_effects === false || limit.side_effects === false) && { side_effects: false }),
  };
}

/** A workflow under a skill's `permissions`. */
export function narrow(workflow: Workflow, limits: Limits = {}): Workflow {
  const { permissions, sandbox, mcp_servers = [] } = workflow;
  const isOffline = limits.net_access === false;
  return {
    ...workflow,
    permissions: narrowPermissions(permissions, isOffline ? { ...limits, packages: false } : limits),
    sandbox: isOffline ? { ...sandbox, network: false } : sandbox,
    mcp_servers: common(mcp_servers, limits.mcp_servers ?? mcp_servers),
  };
}

export function canRead({ permissions }: Workflow): boolean {
  return permissions.fs_read;
}

export function canWrite({ permissions }: Workflow): boolean {
  return permissions.fs_write === "workspace";
}

export function hasNetwork({ sandbox, permissions }: Workflow): boolean {
  return sandbox.network ?? permissions.net_access;
}

export function canInstall({ permissions }: Workflow): boolean {
  return permissions.fs_write === "workspace" && permissions.packages !== false;
}

/** A workflow as it runs for another: with no grant that the parent lacks, and under every limit that it has. */
export function within(parent: Workflow, child: Workflow): Workflow {
  const permissions = narrowPermissions(child.permissions, parent.permissions);
  // A shell that asks is the narrower of the two kinds.
  if (permissions.shell_exec === "sandbox") permissions.shell_exec = parent.permissions.shell_exec;
  return {
    ...child,
    permissions,
    approvals: {
      allow: common(parent.approvals.allow, child.approvals.allow),
      ask: either(parent.approvals.ask, child.approvals.ask),
      deny: either(parent.approvals.deny, child.approvals.deny),
    },
    allowed_hosts: commonHosts(parent.allowed_hosts, child.allowed_hosts),
    package_hosts: commonHosts(parent.package_hosts ?? [], child.package_hosts ?? []),
    pass_env: common(parent.pass_env, child.pass_env),
    sandbox: {
      read: common(parent.sandbox.read, child.sandbox.read),
      network: hasNetwork(parent) && hasNetwork(child),
    },
    hooks: {
      ...child.hooks,
      before_tool: either(parent.hooks.before_tool, child.hooks.before_tool),
      after_tool: either(parent.hooks.after_tool, child.hooks.after_tool),
    },
    instructions: parent.instructions && child.instructions,
    skills: parent.skills && child.skills,
    mcp_servers: common(parent.mcp_servers ?? [], child.mcp_servers ?? []),
    tools: child.tools && common(parent.tools ?? [], child.tools),
    delegates: [],
  };
}

/** Today's workflow, for a run that carries on from one that had only `earlier`. */
export function noWiderThan(earlier: Workflow, today: Workflow): Workflow {
  return { ...within(earlier, today), delegates: common(earlier.delegates ?? [], today.delegates ?? []) };
}

/** For a run that is only evidence. Nobody will ever read its questions, and a program's tools must do nothing for it. */
export function silent(workflow: Workflow): Workflow {
  return {
    ...workflow,
    permissions: { ...workflow.permissions, ask_user: false, side_effects: false },
    plan_review: false,
  };
}

/** For a run that also has no way to touch anything outside its checkout. */
export function isolated(workflow: Workflow, { sandbox }: Pick<Settings, "sandbox">): Workflow {
  const { permissions } = workflow;
  return silent({
    ...workflow,
    permissions: {
      ...permissions,
      net_access: false,
      shell_exec: sandbox !== "none" && permissions.shell_exec,
      packages: sandbox !== "none" && permissions.packages,
    },
    sandbox: { ...workflow.sandbox, network: false },
    hooks: { run_start: [], before_tool: [], after_tool: [], before_finish: [] },
    mcp_servers: [],
  });
}

function commonHosts(parent: string[], child: string[]): string[] {
  if (parent.includes("*")) return child;
  return child.includes("*") ? parent : common(parent, child);
}

function common(first: readonly string[], second: readonly string[]): string[] {
  return first.filter((item) => second.includes(item));
}

function either<T>(first: readonly T[], second: readonly T[]): T[] {
  return [...new Map([...first, ...second].map((item) => [JSON.stringify(item), item])).values()];
}
