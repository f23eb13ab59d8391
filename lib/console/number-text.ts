// Numbers in sentences, for the server and the pages.

export const number = (value: number | string): string => BigInt(value).toLocaleString("en").replace("-", "\u2212");

export const signedNumber = (value: number | string): string => (BigInt(value) > 0 ? "+" : "") + number(value);

export const capitalized = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
