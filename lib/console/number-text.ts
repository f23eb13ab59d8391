// Numbers in sentences, for the server and the pages.

export const number = (value: number | string): string => BigInt(value).toLocaleString("en").replace("-", "\u2212");

export const signedNumber = (value: number | string): string => (BigInt(value) > 0 ? "+" : "") + number(value);

export function count(value: number, noun: string, plural = `${noun}s`): string {
  return `${number(value)} ${value === 1 ? noun : plural}`;
}

export function creditsText(byUnit: Readonly<Record<string, number>>, write = number): string[] {
  return Object.entries(byUnit).flatMap(([unit, amount]) => (amount === 0 ? [] : `${write(amount)} ${unit}`));
}

export const listText = (parts: readonly string[]): string => new Intl.ListFormat("en-GB").format(parts);

export const capitalized = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
