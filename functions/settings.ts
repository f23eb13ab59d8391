import config from "paidonce-user-config";
import { environment } from "../lib/aws/environment.js";
import { settingsOf } from "../lib/config/settings.js";

const local = environment("PAIDONCE_STAGE") === "local";

/** The user's configuration, for this deployment. Ingest must never import it. */
export const settings = settingsOf(config, environment("PAIDONCE_MODE"), { local });
