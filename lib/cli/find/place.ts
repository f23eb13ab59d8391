import type { RunnerFile } from "../../local/runner-file.js";

/** Where a deployment's parts are, as a stack or a runner tells it. */
export interface Place extends RunnerFile {
  readonly name: string;
  readonly webhookUrl: string;
  readonly apiUrl: string;
}
