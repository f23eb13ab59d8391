import { setFlagsFromString } from "node:v8";

/** Reading a ledger makes much garbage and keeps little, and V8 would let its heap grow to four times what is kept. */
export function withSmallHeap<Result>(read: () => Promise<Result>): Promise<Result> {
  setFlagsFromString("--heap-growing-percent=20");
  return read().finally(() => setFlagsFromString("--heap-growing-percent=0"));
}
