import { Stack, Token } from "aws-cdk-lib";
import { type ITable, Table } from "aws-cdk-lib/aws-dynamodb";
import type { Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import { Construct } from "constructs";
import type { Variable } from "../aws/environment.js";
import type { Settings } from "../config/types.js";
import { allow } from "./permissions.js";
import { demandTableHere, keyOfHandlerTable } from "./supplied.js";

const VARIABLE: Variable = "PAIDONCE_USER_TABLES";

/** Connects each of the configuration's `tables` to a real table, for the functions that run handlers. */
export class UserTables extends Construct {
  private readonly realNames = new Map<string, string>();
  private readonly tables: Settings["tables"];
  private readonly writers: readonly LambdaFunction[];

  constructor(scope: Construct, id: string, tables: Settings["tables"], writers: readonly LambdaFunction[]) {
    super(scope, id);
    this.tables = tables;
    this.writers = writers;
    for (const [name, { tableName }] of tables) {
      if (tableName) this.connect(name, Table.fromTableName(this, `Named${this.realNames.size}`, tableName));
    }
    this.node.addValidation({ validate: () => this.unconnected() });
  }

  connect(name: string, table: ITable): void {
    const call = `addHandlerTable(${JSON.stringify(name)})`;
    this.check(call, name, table);
    demandTableHere(this, call, table);
    const key = keyOfHandlerTable(table, call);
    this.realNames.set(name, table.tableName);
    for (const writer of this.writers) {
      allow(writer, "dynamodb", ["PutItem", "UpdateItem", "DeleteItem"], table.tableArn);
      key?.grant(writer, "kms:Decrypt");
      writer.addEnvironment(VARIABLE, Stack.of(this).toJsonString(Object.fromEntries(this.realNames)));
    }
  }

  private check(call: string, name: string, { tableName }: ITable): void {
    const declared = this.tables.get(name);
    if (!declared) {
      const known = JSON.stringify([...this.tables.keys()]);
      throw new Error(`${call}: the configuration's tables are ${known}. Add this one there, with its keys.`);
    }
    if (declared.tableName && !Token.isUnresolved(tableName) && declared.tableName !== tableName) {
      throw new Error(`${call}: received the table ${tableName}, and the configuration names ${declared.tableName}.`);
    }
  }

  private unconnected(): string[] {
    return [...this.tables.keys()]
      .filter((name) => !this.realNames.has(name))
      .map((name) => JSON.stringify(name))
      .map(
        (name) =>
          `The configuration's table ${name} stands for no real table. ` +
          `Give it a tableName, or call addHandlerTable(${name}, table) on the construct.`,
      );
  }
}
