import { Logger } from "@aws-lambda-powertools/logger";
import { Metrics } from "@aws-lambda-powertools/metrics";

export type Level = "info" | "warn" | "error";

/** Callers pass ids, states and counts: never a payload, a signature, a secret or personal data. */
export interface Telemetry {
  log(level: Level, message: string, fields: Readonly<Record<string, unknown>>): void;
  /** Publishes the metrics that have a value. A name that ends in `Seconds` is a duration; the rest are counts. */
  measure(values: Readonly<Record<string, number | undefined>>): void;
}

/** `name` tells one deployment's metrics from another's. */
export function powertools(name: string): Telemetry {
  const logger = new Logger({ serviceName: name });
  const metrics = new Metrics({ namespace: "paidonce", serviceName: name });
  return {
    log: (level, message, fields) => logger[level](message, { ...fields }),
    measure(values) {
      for (const [metric, value] of Object.entries(values)) {
        if (value !== undefined) metrics.addMetric(metric, metric.endsWith("Seconds") ? "Seconds" : "Count", value);
      }
      if (metrics.hasStoredMetrics()) metrics.publishStoredMetrics();
    },
  };
}

/** An error that no code catches by its class. Its name is what logs, the command line and the runbook go by. */
export function fault(name: `${string}Error`, message: string, options?: ErrorOptions): Error {
  return Object.assign(new Error(message, options), { name });
}

export interface ErrorFields {
  readonly errorClass: string;
  readonly errorMessage: string;
}

const MAX_MESSAGE_LENGTH = 300;

export function errorFields(error: unknown): ErrorFields {
  if (!(error instanceof Error))
    return { errorClass: "NonError", errorMessage: "Something other than an Error was thrown." };
  // A parser's message quotes the text that it choked on.
  const message = error instanceof SyntaxError ? "Some text could not be parsed." : error.message;
  const { code } = error as NodeJS.ErrnoException;
  return { errorClass: storable(error.name === "Error" && code ? code : error.name), errorMessage: storable(message) };
}

/** These go in the write that records a failure, which must not fail for their size or for half a character. */
function storable(text: unknown): string {
  return Buffer.from(String(text).slice(0, MAX_MESSAGE_LENGTH)).toString();
}
