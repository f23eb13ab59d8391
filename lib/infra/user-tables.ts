import { Stack, Token } from "aws-cdk-lib";
import { type ITable, Table } from "aws-cdk-lib/aws-dynamodb";
import type { Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import { Construct } from "constructs";
import type { Variable } from "../aws/environment.js";
import type { Settings } from "../config/types.js";
import { allow } from "./permissions.js";
import { demandTableHere, keyOfHandlerTable } from "./supplied.js";

const VARIABLE: Variable = "PAIDONCE_USER_TABLES";

type Connect = (name: string, table: ITable) => void;

/** Connects each of the configuration's `tables` to a real table, for the functions that run handlers. */
export function userTables(parent: Construct, tables: Settings["tables"], writers: LambdaFunction[]): Connect {
  const scope = new Construct(parent, "UserTables");
  const realNames = new Map<string, string>();
  const connect: Connect = (name, table) => {
    const call = `addHandlerTable(${JSON.stringify(name)})`;
    check(tables, call, name, table);
    demandTableHere(scope, call, table);
    const key = keyOfHandlerTable(table, call);
    realNames.set(name, table.tableName);
    for (const writer of writers) {
      allow(writer, "dynamodb", ["PutItem", "UpdateItem", "DeleteItem"], table.tableArn);
      key?.grant(writer, "kms:Decrypt");
      writer.addEnvironment(VARIABLE, Stack.of(scope).toJsonString(Object.fromEntries(realNames)));
    }
  };
  for (const [name, { tableName }] of tables) {
    if (tableName) connect(name, Table.fromTableName(scope, `Named${realNames.size}`, tableName));
  }
  scope.node.addValidation({
    validate: () => [...tables.keys()].filter((name) => !realNames.has(name)).map(unconnected),
  });
  return connect;
}

function check(tables: Settings["tables"], call: string, name: string, { tableName }: ITable): void {
  const declared = tables.get(name);
  if (!declared) {
    const known = JSON.stringify([...tables.keys()]);
    throw new Error(`${call}: the configuration's tables are ${known}. Add this one there, with its keys.`);
  }
  if (declared.tableName && !Token.isUnresolved(tableName) && declared.tableName !== tableName) {
    throw new Error(`${call}: received the table ${tableName}, and the configuration names ${declared.tableName}.`);
  }
}

function unconnected(name: string): string {
  const fix = `Give it a tableName, or call addHandlerTable(${JSON.stringify(name)}, table) on the construct.`;
  return `The configuration's table ${JSON.stringify(name)} stands for no real table. ${fix}`;
}
