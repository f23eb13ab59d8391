import type { ChangeRequest } from "../../../operations/changes.js";
import type { Session } from "../session.js";
import type { FieldSpec } from "./field.js";

export const periodFields = (type: FieldSpec["type"]): FieldSpec[] => [
  { name: "since", label: "Paid from", type },
  { name: "until", label: "Paid before", type },
];

/** What a change asks for before its preview. The server checks the answers. */
export function fieldsOf({ name, input }: ChangeRequest, session: Session): readonly FieldSpec[] {
  const { units, skus, entitlements, timeZone } = session;
  const reason = { name: "reason", label: "Reason", hint: "Kept for good, so leave out personal data." };
  const sku = { name: "sku", label: "Product", suggestions: skus };
  const price = { name: "price", label: "Price paid" };
  const currency = { name: "currency", label: "Currency" };
  const day = { type: "date", hint: `At the start of that day, in ${timeZone}.` } as const;
  const period = (type: FieldSpec["type"]): FieldSpec[] =>
    periodFields(type).map((spec) => ({ ...spec, hint: `In ${timeZone}.` }));
  const optional = (spec: FieldSpec): FieldSpec => ({ ...spec, isOptional: true });
  switch (name) {
    case "adjust":
      return [
        { name: "amount", label: "Amount", hint: "A negative amount takes credits away." },
        { name: "unit", label: "Unit", suggestions: units },
        reason,
        optional({ ...day, name: "expires", label: "Expires" }),
        optional({ name: "source", label: "Source", choices: ["paid"], placeholder: "Free" }),
        ...(input.source ? [price, currency].map(optional) : []),
        optional({ name: "key", label: "Reference", hint: "Such as a ticket's number. One reference posts once." }),
      ];
    case "entitle":
      if (input.takeBack) return [];
      return [
        { name: "entitlement", label: "Entitlement", suggestions: entitlements },
        optional({ ...day, name: "until", label: "Ends" }),
      ];
    case "merge":
      return [{ name: "into", label: "Into", hint: "The id of the account that stays." }];
    case "assign":
      return [
        { name: "account", label: "Account", hint: "Your app's id for the buyer. Leave it empty to keep the account." },
        optional({ ...sku, hint: "Only if the purchase names none, or the wrong one." }),
        optional({ name: "quantity", label: "Quantity" }),
      ];
    case "void":
      return [reason, { name: "id", label: "Id", hint: "Of a payment, an invoice, an order or a subscription." }];
    case "reprice":
      return [
        { ...sku, hint: "Its purchases get what the deployed catalog gives now." },
        ...[...period("datetime-local"), reason].map(optional),
      ];
    case "reconcile":
      return period("date");
    default:
      return [];
  }
}
