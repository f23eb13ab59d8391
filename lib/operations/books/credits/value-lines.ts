/** What changes the value of unused paid credits. Apart from the report, so that a browser can import it. */
export const VALUE_LINES = ["sold", "returned", "used", "expired"] as const;
