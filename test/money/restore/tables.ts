import { DynamoDBDocumentClient } from "@aws-sdk/lib-dynamodb";
import { directClients } from "../../simulation/clients.js";
import { newTable, TABLE_NAME } from "../../simulation/table.js";
import { sdkError } from "../../simulation/wire.js";

const plain = ({ key, stored }) => JSON.parse(JSON.stringify({ key, stored }));

/** Tables in memory behind one client, each with a log of its atomic writes. Items are as they go over the wire. */
export class Tables {
  #tables = new Map();
  /** Sees each call first, and may throw. */
  onCall = () => {};
  client = Object.assign(Object.create(DynamoDBDocumentClient.prototype), { send: (command) => this.#send(command) });

  async create(name, items = []) {
    const table = this.add(name);
    for (const item of items) await this.put(name, item);
    return table;
  }

  add(name) {
    const log = [];
    const { operations } = newTable({ onWrite: (changes) => log.push(changes.map(plain)), lag: () => 0 });
    const { dynamo } = directClients((operation, input) =>
      operations[operation](input).catch((error) => Promise.reject(error.body ? sdkError(error) : error)),
    );
    this.#tables.set(name, { operations, dynamo, log });
    return { client: this.client, name };
  }

  async #send(command) {
    const { TableName, RequestItems, TransactItems } = command.input;
    const name = TableName ?? Object.keys(RequestItems ?? {})[0] ?? Object.values(TransactItems[0])[0].TableName;
    await this.onCall(name, command.constructor.name);
    if (!this.#tables.has(name)) throw Object.assign(new Error(name), { name: "ResourceNotFoundException" });
    const renamed = (action) =>
      Object.fromEntries(Object.entries(action).map(([kind, its]) => [kind, { ...its, TableName: TABLE_NAME }]));
    const input = {
      ...command.input,
      ...(TableName && { TableName: TABLE_NAME }),
      ...(RequestItems && { RequestItems: { [TABLE_NAME]: RequestItems[name] } }),
      ...(TransactItems && { TransactItems: TransactItems.map(renamed) }),
    };
    const output = await this.#tables.get(name).dynamo.send({ constructor: command.constructor, input });
    return RequestItems ? { ...output, Responses: { [name]: output.Responses[TABLE_NAME] } } : output;
  }

  put(name, Item) {
    return this.#tables.get(name).operations.PutItem({ TableName: TABLE_NAME, Item });
  }

  remove(name, { pk, sk }) {
    return this.#tables.get(name).operations.DeleteItem({ TableName: TABLE_NAME, Key: { pk, sk } });
  }

  logOf(name) {
    return this.#tables.get(name).log;
  }

  /** By key. `cutFor()` says, once for each item, how many of the table's writes it has seen. */
  itemsOf(name, cutFor = () => Infinity) {
    const [items, cuts] = [new Map(), new Map()];
    for (const [position, changes] of this.logOf(name).entries()) {
      for (const { key, stored } of changes) {
        if (!cuts.has(key)) cuts.set(key, cutFor());
        if (position < cuts.get(key)) stored ? items.set(key, stored) : items.delete(key);
      }
    }
    return items;
  }
}
