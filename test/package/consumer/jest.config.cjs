// CommonJS through SWC and no ES module mode, as in an app from `cdk init`.
module.exports = {
  testEnvironment: "node",
  testMatch: ["**/*.jest.{ts,cjs}"],
  transform: { "\\.ts$": "@swc/jest" },
};
