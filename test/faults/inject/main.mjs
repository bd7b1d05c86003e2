// Loaded into an unchanged `sixphase serve` with --import. It talks to the harness over Node's IPC channel.

import "./files.mjs";
import "./programs.mjs";
import "./activities.mjs";
import { syncBuiltinESMExports } from "node:module";

syncBuiltinESMExports();
process.on("disconnect", () => process.exit(1));
