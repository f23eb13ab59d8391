import { App, Stack } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { AttributeType, Table } from "aws-cdk-lib/aws-dynamodb";
import { Key } from "aws-cdk-lib/aws-kms";
import { expect, it } from "vitest";
import { PaidOnce } from "../../lib/infra/index.js";
import { scratchFolder } from "./scratch.js";
import { flat, permissionsOf, propertiesOf } from "./template.js";

const { folder, write } = scratchFolder();
const CONFIG = `export default {
  catalog: {},
  tables: { orders: { partitionKey: "id" }, legacy: { partitionKey: "id", tableName: "old-orders" } },
  jobs: { receipt: { run() {}, concurrency: 7 } },
};`;

function newShop() {
  const stack = new Stack(new App({ outdir: folder }), "Shop");
  return { stack, billing: new PaidOnce(stack, "Billing", { configFile: write("config.ts", CONFIG) }) };
}

it("lets the consumer and the API, and nothing else, write to the user's tables", () => {
  const { stack, billing } = newShop();
  const partitionKey = { name: "id", type: AttributeType.STRING };
  billing.addHandlerTable("orders", new Table(stack, "Orders", { partitionKey, encryptionKey: new Key(stack, "Key") }));
  const template = Template.fromStack(stack);

  const writes = ["dynamodb:DeleteItem", "dynamodb:PutItem", "dynamodb:UpdateItem"];
  const onTheirs = (name) =>
    Object.entries(permissionsOf(template, `Billing${name}Role`)).filter(([arn]) => !arn.startsWith("<Billing"));
  for (const name of ["Consumer", "Api"]) {
    expect(onTheirs(name)).toEqual([
      [expect.stringMatching(/:dynamodb:.*:table\/old-orders$/), writes],
      ["<Orders>", writes],
      ["<Key>", ["kms:Decrypt"]],
    ]);
    const [{ Environment }] = propertiesOf(template, "AWS::Lambda::Function", `Billing${name}`);
    expect(JSON.parse(flat(Environment.Variables.PAIDONCE_USER_TABLES))).toEqual({
      legacy: "old-orders",
      orders: "<Orders>",
    });
  }
  expect(["Ingest", "Dispatcher", "Sweeper"].flatMap(onTheirs)).toEqual([]);
  const [source] = propertiesOf(template, "AWS::Lambda::EventSourceMapping", "BillingDispatcher");
  expect(source.ScalingConfig.MaximumConcurrency).toBe(9);
});

it("refuses a name or a table that the configuration does not have, and a table that is left out", () => {
  const { stack, billing } = newShop();
  const other = Table.fromTableName(stack, "Other", "other");
  expect(() => billing.addHandlerTable("order", other)).toThrow(`tables are ["orders","legacy"]`);
  expect(() => billing.addHandlerTable("legacy", other)).toThrow("the configuration names old-orders");
  expect(() => Template.fromStack(stack)).toThrow('Give it a tableName, or call addHandlerTable("orders", table)');
});
