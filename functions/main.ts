// The Functions host loads this file, as `main` in package.json.

import { readSettings } from "../src/config/settings.js";
import { assemble } from "../src/services.js";
import { BlobStorage } from "../src/storage/blob.js";
import { runContainer } from "../src/storage/blob-account.js";
import { register } from "./register.js";

register(assemble(readSettings(process.env), new BlobStorage(runContainer(process.env))));
