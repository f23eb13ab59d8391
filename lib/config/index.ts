import type { Config } from "./types.js";

export type * from "./handlers.js";
export type * from "./notices.js";
export { type Destination, FinalFailure, type Job, type JobContext, type JobFunction } from "./outbox.js";
export type { PerStage, Stage } from "./stages.js";
export type { AccessRules, Config, Expiry, MetadataKeys, Mode, Product, SourceAddresses } from "./types.js";

/** Adds types to a configuration. It is checked at synth and at start, not here. */
export function defineConfig(config: Config): Config {
  return config;
}
