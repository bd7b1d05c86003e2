import { readSettings } from "../../src/config/settings.js";
import { findSandbox } from "../../src/workspace/sandbox/sandbox.js";

export const hasSandbox = !findSandbox(readSettings({ PATH: process.env.PATH })).missing;

// A skipped test proves nothing, so CI must have a sandbox.
if (process.env.CI && !hasSandbox) throw new Error("CI needs a working sandbox. Install bubblewrap.");
