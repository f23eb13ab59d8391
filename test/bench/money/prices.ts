import { ACCESS_LOG } from "../../../lib/deployment/functions.js";
import { sum } from "./units.js";

const MILLION = 1e6;
export const GB = 2 ** 30;

/** List prices in us-east-1, in dollars for one of each, and how many of each are free in a month. */
export const PRICES = {
  httpRequests: { label: "HTTP API requests", dollars: 1 / MILLION },
  invocations: { label: "Lambda requests", dollars: 0.2 / MILLION, free: MILLION },
  gbSeconds: { label: "Lambda GB-seconds, on arm64", dollars: 0.0000133334, free: 400_000 },
  sqsRequests: { label: "SQS FIFO requests", dollars: 0.5 / MILLION, free: MILLION },
  writeUnits: { label: "DynamoDB write units, table", dollars: 0.625 / MILLION },
  indexUnits: { label: "DynamoDB write units, indexes", dollars: 0.625 / MILLION },
  readUnits: { label: "DynamoDB read units", dollars: 0.125 / MILLION },
  logBytes: { label: "Log bytes", dollars: 0.5 / GB, free: 5 * GB },
  secretReads: { label: "Reads of secrets", dollars: 0.05 / 10_000 },
  secrets: { label: "Secrets", dollars: 0.4 },
  alarmMetrics: { label: "Metrics read by alarms", dollars: 0.1, free: 10 },
  customMetrics: { label: "Custom metrics", dollars: 0.3, free: 10 },
  dashboards: { label: "Dashboards", dollars: 3, free: 3 },
};

/** For a GB and a month: the table, and its point-in-time recovery. */
export const STORAGE_DOLLARS = 0.25 + 0.2;

export function added(usages) {
  const total = {};
  for (const [name, count] of usages.flatMap(Object.entries)) total[name] = (total[name] ?? 0) + count;
  return total;
}

export const times = (usage, factor) =>
  Object.fromEntries(Object.entries(usage).map(([name, count]) => [name, count * factor]));

/** One line for each thing that was used, at list price and after the free allowance. */
export function bill(usage) {
  const lines = Object.entries(PRICES).flatMap(([name, { label, dollars, free = 0 }]) => {
    const count = usage[name];
    return count ? [{ label, count, dollars: count * dollars, afterFree: Math.max(0, count - free) * dollars }] : [];
  });
  return {
    lines,
    dollars: sum(lines.map((line) => line.dollars)),
    afterFree: sum(lines.map((line) => line.afterFree)),
  };
}

/** CloudWatch Logs bills 26 bytes on top of each line. */
export const logBytes = (lines) => sum(lines.map((line) => Buffer.byteLength(line) + 26));

/** One run of a function. Lambda bills by the started millisecond, and at the stack's log level adds no line of its own. */
export function invocation(memoryMb, ms) {
  return { invocations: 1, gbSeconds: (memoryMb / 1024) * (Math.ceil(ms) / 1000) };
}

const ACCESS_VALUES = {
  requestId: "Xk3vQhT7oAMEb9w=",
  requestTimeEpoch: "1798205520000",
  status: "200",
  responseLatency: "31",
  "integration.integrationStatus": "200",
};

/** One request to API Gateway, with its line in the access log. */
export function request(routeKey) {
  const values = { ...ACCESS_VALUES, routeKey };
  const line = JSON.stringify(ACCESS_LOG).replace(/\$context\.([\w.]+)/g, (_, name) => values[name] ?? "-");
  return { httpRequests: 1, logBytes: logBytes([line]) };
}
