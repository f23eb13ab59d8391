import { checkoutSession, inEveryOrder, stripeEvent, withPaidOnce } from "paidonce/testing";
import config from "../billing.config";

const session = checkoutSession({ client_reference_id: "user_1", metadata: { sku: "pack-100" } });
const event = stripeEvent("checkout.session.completed", session);

test("the kit runs a configuration", async () => {
  await withPaidOnce(config, async (paidonce) => {
    await paidonce.deliver(event);
    expect((await paidonce.account("user_1")).balances).toStrictEqual({ points: 107 });
  });
}, 60_000);

test("a failed check names the order of arrival", async () => {
  const played = inEveryOrder(config, [event], async (paidonce) => expect(await paidonce.jobs()).toHaveLength(1));
  await expect(played).rejects.toThrow("The events arrived in the order 1");
}, 60_000);
