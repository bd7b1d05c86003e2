// The Functions host loads this file, as `main` in package.json.

import { readSettings } from "../src/config/settings.js";
import { assemble } from "../src/services.js";
import { queueSender, runContainer } from "../src/storage/azure-account.js";
import { BlobStorage } from "../src/storage/blob.js";
import { register } from "./register.js";

const { env } = process;
register(assemble(readSettings(env), new BlobStorage(runContainer(env)), queueSender(env)));
