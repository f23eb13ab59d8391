export type { FunctionName } from "../deployment/functions.js";
export type { AlarmName } from "./alarms-list.js";
export { PaidOnce } from "./paidonce.js";
export type { ApiAuthorization, PaidOnceProps } from "./props.js";
