import { createRequire } from "node:module";
import { dirname } from "node:path";

const require = createRequire(import.meta.url);

export const packageRoot: string = dirname(require.resolve("sixphase/package.json"));
export const packageVersion: string = require("sixphase/package.json").version;
