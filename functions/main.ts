// The Functions host loads this file, as `main` in package.json.

import { readSettings } from "../src/config/settings.js";
import { AZURE, registerWithAzure } from "./azure.js";

registerWithAzure(AZURE, readSettings(process.env), { routes: true });
