// The Functions host loads this file, as `main` in package.json.

import { assemble } from "../src/app.js";
import { readSettings } from "../src/config/settings.js";
import { queueSender, runContainer } from "../src/storage/azure-account.js";
import { BlobStorage } from "../src/storage/blob.js";
import { register } from "./register.js";
import { registerRoutes } from "./routes.js";

const { env } = process;
const services = assemble(readSettings(env), new BlobStorage(runContainer(env)), queueSender(env));
registerRoutes(services);
register(services);
