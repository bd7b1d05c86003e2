import type { Tool } from "./tool.js";

/** The built-in tools, in the order in which the model is shown them. */
export const TOOLS: readonly Tool[] = (
  await Promise.all([
    import("./list-files.js"),
    import("./search-files.js"),
    import("./read-file.js"),
    import("./write-file.js"),
    import("./edit-file.js"),
    import("./delete-file.js"),
    import("./move-file.js"),
    import("./run-test-suite.js"),
    import("./run-script.js"),
    import("./update-dependencies.js"),
    import("./run-command.js"),
    import("./fetch-url.js"),
    import("./ask-user.js"),
    import("./report-blocked.js"),
    import("./rollback.js"),
    import("./request-plan.js"),
    import("./delegate.js"),
    import("./use-skill.js"),
  ])
).map((file) => file.default);
