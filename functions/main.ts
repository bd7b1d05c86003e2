// The Functions host loads this file, as `main` in package.json.

import { readSettings } from "../src/config/settings.js";
import { registerWithAzure } from "./azure.js";

registerWithAzure(readSettings(process.env), { routes: true });
