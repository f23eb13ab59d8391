import { Aws, RemovalPolicy, Stack } from "aws-cdk-lib";
import { AccessLogFormat } from "aws-cdk-lib/aws-apigateway";
import { HttpApi, HttpMethod, type HttpRoute, LogGroupLogDestination } from "aws-cdk-lib/aws-apigatewayv2";
import { HttpIamAuthorizer } from "aws-cdk-lib/aws-apigatewayv2-authorizers";
import { HttpLambdaIntegration } from "aws-cdk-lib/aws-apigatewayv2-integrations";
import type { Grant, IGrantable } from "aws-cdk-lib/aws-iam";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import { LogGroup } from "aws-cdk-lib/aws-logs";
import { Construct } from "constructs";
import { SPEND_PREFIX } from "../api/authorize.js";
import type { Right } from "../api/route.js";
import { ACCESS_LOG, type FunctionName, ROUTES, type Route } from "../deployment/functions.js";
import { allow, combined } from "./permissions.js";
import type { Options } from "./props.js";
import { stackCreation } from "./table.js";

/** The parts of a deployment that its routes need. */
interface Served extends Construct {
  readonly deploymentName: string;
  readonly functions: Readonly<Record<FunctionName, IFunction>>;
}

const STAGE = "$default";
const SPEND_ROUTE: Route = { method: "ANY", path: `${SPEND_PREFIX}/v1/{proxy+}`, function: "api", authorized: true };

export interface Gateway {
  readonly httpApi: HttpApi;
  readonly url: string;
  readonly signed: boolean;
  readonly accessLog: LogGroup;
  grantSigning(grantee: IGrantable, right: Right): Grant;
}

/** The HTTP API that serves `ROUTES`. Its `url` has no slash at its end. */
export function createGateway(
  parent: Served,
  { domainName, apiAuthorization, throttle, logRetention }: Options,
): Gateway {
  const scope = new Construct(parent, "Gateway");
  const httpApi = new HttpApi(scope, "HttpApi", { apiName: parent.deploymentName, createDefaultStage: false });
  const url = domainName ? `https://${domainName.name}` : httpApi.apiEndpoint;
  // Whether API Gateway checks a signature. If not, the function checks a bearer token.
  const signed = apiAuthorization === "iam";
  const accessLog = new LogGroup(scope, "AccessLog", {
    // Outside /aws/vendedlogs, each group takes room in one policy of the account, and a full one fails the deploy.
    logGroupName: `/aws/vendedlogs/paidonce/${Aws.STACK_NAME}/${scope.node.addr.slice(-8)}-${stackCreation()}`,
    retention: logRetention,
    removalPolicy: RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
  });
  const signedRoutes: HttpRoute[] = [];
  httpApi.addStage("Stage", {
    // Any other stage, like a mapping key, would put a prefix on the path that the function routes on.
    stageName: STAGE,
    autoDeploy: true,
    throttle,
    domainMapping: domainName && { domainName },
    accessLogSettings: {
      destination: new LogGroupLogDestination(accessLog),
      format: AccessLogFormat.custom(JSON.stringify(ACCESS_LOG)),
    },
  });

  for (const route of signed ? [...ROUTES, SPEND_ROUTE] : ROUTES) {
    const isSigned = route.authorized && signed;
    const added = httpApi.addRoutes({
      path: route.path,
      methods: [HttpMethod[route.method]],
      integration: new HttpLambdaIntegration("Integration", parent.functions[route.function]),
      authorizer: isSigned ? new HttpIamAuthorizer() : undefined,
    });
    if (isSigned) signedRoutes.push(...added);
  }

  /** Lets `grantee` sign requests with this right. */
  function grantSigning(grantee: IGrantable, right: Right): Grant {
    if (right === "full") return combined(signedRoutes.map((route) => route.grantInvoke(grantee)));
    const calls = ["GET/v1/*", ...(right === "spend" ? [`GET${SPEND_PREFIX}/v1/*`, `POST${SPEND_PREFIX}/v1/*`] : [])];
    // No `*` but the last: one for the stage would match "$default/POST/v1/accounts/x", and let GET come later in the path.
    const stage = Stack.of(scope).formatArn({ service: "execute-api", resource: httpApi.apiId, resourceName: STAGE });
    const arns = calls.map((call) => `${stage}/${call}`);
    return allow(grantee, "execute-api", ["Invoke"], arns);
  }
  return { httpApi, url, signed, accessLog, grantSigning };
}
