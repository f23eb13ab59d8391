import { App, Stack } from "aws-cdk-lib";
import { Annotations, Match, Template } from "aws-cdk-lib/assertions";
import { AttributeType, Table, TableV2 } from "aws-cdk-lib/aws-dynamodb";
import { Alias, Key } from "aws-cdk-lib/aws-kms";
import { Topic } from "aws-cdk-lib/aws-sns";
import { describe, expect, it } from "vitest";
import { PaidOnce } from "../../lib/infra/index.js";
import { scratchFolder } from "./scratch.js";
import { permissionsOf } from "./template.js";

// What CloudFormation would deploy, and the functions could not use.

const { folder, write } = scratchFolder();
const HERE = { account: "111111111111", region: "eu-west-1" };
const newStack = (env) => new Stack(new App({ outdir: folder }), "Shop", { env });
const partitionKey = { name: "pk", type: AttributeType.STRING };
const tableAt = (stack, region, account, more = {}) =>
  Table.fromTableAttributes(stack, `T${stack.node.children.length}`, {
    tableArn: `arn:aws:dynamodb:${region}:${account}:table/orders`,
    ...more,
  });
const alias = (stack, name = "alias/shop") => Alias.fromAliasName(stack, `A${stack.node.children.length}`, name);
const keyAt = (stack, rest) => Key.fromKeyArn(stack, "Key", `arn:aws:kms:${rest}`);
const notifying = (url) => write("notify.ts", `export default { catalog: {}, notify: { app: { url: "${url}" } } };`);
const warnings = (stack) =>
  Annotations.fromStack(stack)
    .findWarning("*", Match.anyValue())
    .map(({ entry }) => entry.data);

describe("the construct refuses", () => {
  it.each([
    ["an imported alias", (stack) => ({ encryptionKey: alias(stack) }), "encryptionKey: received a KMS alias"],
    [
      "an alias's ARN as a key's",
      (stack) => ({ encryptionKey: keyAt(stack, "eu-west-1:111111111111:alias/shop") }),
      "encryptionKey: received a KMS alias",
    ],
    [
      "a key in another Region",
      (stack) => ({ encryptionKey: keyAt(stack, "us-east-1:111111111111:key/1") }),
      "encryptionKey: received a resource in the region us-east-1, expected one in the stack's own, eu-west-1",
    ],
    [
      "a ledger in another account",
      (stack) => ({ table: tableAt(stack, "eu-west-1", "222222222222") }),
      "table: received a resource in the account 222222222222",
    ],
    [
      "a ledger under an alias",
      (stack) => ({ table: tableAt(stack, HERE.region, HERE.account, { encryptionKey: alias(stack) }) }),
      "table.encryptionKey: received a KMS alias",
    ],
    [
      "a topic in another Region",
      (stack) => ({ alarmTopic: Topic.fromTopicArn(stack, "Pager", "arn:aws:sns:us-east-1:111111111111:pager") }),
      "alarmTopic: received a resource in the region us-east-1",
    ],
  ])("%s", (_, props, message) => {
    const stack = newStack(HERE);
    expect(() => new PaidOnce(stack, "Billing", props(stack))).toThrow(message);
  });

  it.each([
    "http://localhost:3000",
    "https://LOCALHOST.",
    "https://app.localhost",
    "http://127.1",
    "https://0.0.0.0",
    "http://[::1]",
    "https://[::ffff:127.0.0.1]",
  ])("the destination %s in a live stack", (url) => {
    const props = { mode: "live", configFile: notifying(url) };
    expect(() => new PaidOnce(newStack(), "Billing", props)).toThrow(/notify.app.url: .* one that Lambda can reach/);
  });

  it("a handler's table that is elsewhere, or under an alias", () => {
    const stack = newStack(HERE);
    const configFile = write("table.ts", 'export default { catalog: {}, tables: { orders: { partitionKey: "pk" } } };');
    const billing = new PaidOnce(stack, "Billing", { configFile });
    const adding = (table) => () => billing.addHandlerTable("orders", table);
    const tokyo = new Stack(stack.node.scope, "Tokyo", { env: { ...HERE, region: "ap-northeast-1" } });
    const under = (name) => tableAt(stack, HERE.region, HERE.account, { encryptionKey: alias(stack, name) });
    expect(adding(tableAt(stack, "us-east-1", HERE.account))).toThrow(/"orders".* in the region us-east-1/);
    expect(adding(tableAt(stack, HERE.region, "222222222222"))).toThrow("in the account 222222222222");
    expect(adding(new Table(tokyo, "Orders", { partitionKey }))).toThrow("in the region ap-northeast-1");
    expect(adding(under("alias/shop"))).toThrow("received a KMS alias");
    expect(adding(under("alias/aws/dynamodb"))).not.toThrow();
  });

  it("a variable in a setting, until every function that loads the configuration has it", () => {
    const stack = newStack();
    const text = 'export default { catalog: { pro: { prices: [process.env.PRICE_PRO ?? "price_dev"] } } };';
    const billing = new PaidOnce(stack, "Billing", { configFile: write("variable.ts", text) });
    const { consumer, dispatcher, sweeper, api } = billing.functions;
    for (const each of [consumer, dispatcher]) each.addEnvironment("PRICE_PRO", "price_1");
    expect(billing.node.validate()).toEqual([expect.stringMatching(/variable PRICE_PRO, .* not have: sweeper, api\n/)]);
    for (const each of [sweeper, api]) each.addEnvironment("PRICE_PRO", "price_1");
    expect(billing.node.validate()).toEqual([]);
  });
});

it("leaves the check of a table's place to the deploy, in a stack that does not know its own", () => {
  const stack = newStack();
  new PaidOnce(stack, "Billing", { table: tableAt(stack, "us-east-1", "222222222222") });
  const rules = Object.entries(Template.fromStack(stack).toJSON().Rules).filter(([id]) => id.startsWith("Billing"));
  expect(rules.map(([, { Assertions }]) => Assertions[0].Assert["Fn::Equals"])).toEqual([
    [{ Ref: "AWS::Region" }, "us-east-1"],
    [{ Ref: "AWS::AccountId" }, "222222222222"],
  ]);
});

it("uses the key behind an alias of this app, and warns of a global table and of a test stack's loopback", () => {
  const stack = newStack(HERE);
  new PaidOnce(stack, "Billing", {
    configFile: notifying("http://localhost:3000"),
    encryptionKey: new Key(stack, "Key").addAlias("alias/shop"),
    table: new TableV2(stack, "Ledger", { partitionKey, replicas: [{ region: "us-east-1" }] }),
  });
  const onKey = permissionsOf(Template.fromStack(stack), "BillingIngestRole")["<Key>"];
  expect(onKey).toEqual(["kms:Decrypt", "kms:GenerateDataKey"]);
  expect(warnings(stack)).toEqual([
    expect.stringContaining("can each grant the same payment"),
    expect.stringContaining("notify.app.url: received an address on localhost:3000"),
  ]);
});

it("gives a renamed construct a name that is taken, before it makes a new table", () => {
  const guardsOf = (...ids) => {
    const stack = newStack();
    for (const id of ids) new PaidOnce(stack, id);
    const template = Template.fromStack(stack);
    const guards = Object.entries(template.findResources("AWS::SSM::Parameter"));
    const tables = Object.values(template.findResources("AWS::DynamoDB::Table"));
    expect(tables.map(({ DependsOn }) => DependsOn)).toEqual(guards.map(([id]) => [id]));
    return guards.map(([id, { Properties }]) => ({ id, name: JSON.stringify(Properties.Name) }));
  };
  const [[before], [after, second]] = [guardsOf("Billing"), guardsOf("Payments", "Other")];
  expect(after.id).not.toBe(before.id);
  expect(after.name).toBe(before.name);
  expect(second.name).not.toBe(before.name);
});

it("leaves that name taken once a restored table is given, so that no deploy without it starts empty", () => {
  const guardsOf = (isRestored) => {
    const stack = newStack();
    new PaidOnce(stack, "Billing", {
      table: isRestored ? Table.fromTableName(stack, "Restored", "restored") : undefined,
    });
    new PaidOnce(stack, "Other");
    return Object.values(Template.fromStack(stack).findResources("AWS::SSM::Parameter"));
  };
  const [guard, other] = guardsOf(false);
  expect(guard.DeletionPolicy).toBe("RetainExceptOnCreate");
  // A stack that is destroyed and made again has another id.
  expect(JSON.stringify(guard.Properties.Name)).toContain("AWS::StackId");
  expect(guardsOf(true)).toEqual([other]);
});

it("lets the sweeper and the operators erase in a restore's old table, as the runbook grants it", () => {
  const stack = newStack();
  const billing = new PaidOnce(stack, "Billing", { table: Table.fromTableName(stack, "Restored", "restored") });
  const old = Table.fromTableName(stack, "Old", "before-restore");
  for (const eraser of [billing.functions.sweeper, billing.operatorPolicy]) old.grantReadWriteData(eraser);
  const resources = Object.entries(Template.fromStack(stack).toJSON().Resources);
  const reaching = resources.filter(([, each]) => JSON.stringify(each).includes("table/before-restore"));
  expect(reaching.map(([id]) => /Sweeper|OperatorPolicy/.exec(id)?.[0]).sort()).toEqual(["OperatorPolicy", "Sweeper"]);
});
