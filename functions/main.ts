// The Functions host loads this file, as `main` in package.json.

import { readSettings } from "../src/config/settings.js";
import { assemble } from "../src/services.js";
import { DiskStorage } from "../src/storage/disk.js";
import { register } from "./register.js";

const settings = readSettings(process.env);
register(assemble(settings, new DiskStorage(settings.home)));
