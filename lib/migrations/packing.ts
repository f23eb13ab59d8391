import { deflateRawSync, inflateRawSync } from "node:zlib";

// Each spend pays for the whole of its account's item, by the kilobyte, and grants repeat each other.

export function packed(value: object): Uint8Array {
  return deflateRawSync(JSON.stringify(value));
}

export function unpacked<Value>(bytes: Uint8Array): Value {
  return JSON.parse(inflateRawSync(bytes).toString());
}

/** A record's `data`, which is JSON text or is packed. */
export function parsedData<Value>(data: unknown): Value {
  return typeof data === "string" ? JSON.parse(data) : unpacked(data as Uint8Array);
}
