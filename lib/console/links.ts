// The pages' addresses. An id goes in the query, where a browser reads nothing into a `/` or `..`.

export const MAX_LISTED = 500;

export type Query = Readonly<Record<string, string | undefined>>;

export function href(path: string, query: Query = {}): string {
  const given = Object.entries(query).filter((pair): pair is [string, string] => Boolean(pair[1]));
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

export const accountLink = (id: string): string => href("/account", { id });
export const purchaseLink = (id: string): string => href("/purchase", { id });
export const eventLink = (id: string): string => href("/event", { id });
export const rowLink = (id: string): string => href("/outbox/row", { id });
export const searchLink = (q: string): string => href("/search", { q });
