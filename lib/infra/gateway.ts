import { Aws, Fn, RemovalPolicy } from "aws-cdk-lib";
import { AccessLogFormat } from "aws-cdk-lib/aws-apigateway";
import { HttpApi, HttpMethod, type HttpRoute, LogGroupLogDestination } from "aws-cdk-lib/aws-apigatewayv2";
import { HttpIamAuthorizer } from "aws-cdk-lib/aws-apigatewayv2-authorizers";
import { HttpLambdaIntegration } from "aws-cdk-lib/aws-apigatewayv2-integrations";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import { LogGroup } from "aws-cdk-lib/aws-logs";
import { Construct } from "constructs";
import { ACCESS_LOG, type FunctionName, ROUTES } from "../deployment/functions.js";
import type { Options } from "./props.js";

export interface GatewayProps extends Pick<Options, "apiAuthorization" | "throttle" | "logRetention" | "domainName"> {
  readonly name: string;
  readonly functions: Readonly<Record<FunctionName, IFunction>>;
}

/** The HTTP API that serves `ROUTES`. */
export class Gateway extends Construct {
  readonly httpApi: HttpApi;
  /** With no slash at its end. */
  readonly url: string;
  /** The routes that API Gateway checks a signature on. With a bearer token there are none: the function checks it. */
  readonly iamRoutes: HttpRoute[] = [];

  constructor(scope: Construct, id: string, props: GatewayProps) {
    super(scope, id);
    const { domainName } = props;
    this.httpApi = new HttpApi(this, "HttpApi", { apiName: props.name, createDefaultStage: false });
    this.url = domainName ? `https://${domainName.name}` : this.httpApi.apiEndpoint;
    this.httpApi.addStage("Stage", {
      // Any other stage, like a mapping key, would put a prefix on the path that the function routes on.
      stageName: "$default",
      autoDeploy: true,
      throttle: props.throttle,
      domainMapping: domainName && { domainName },
      accessLogSettings: {
        destination: new LogGroupLogDestination(this.accessLog(props)),
        format: AccessLogFormat.custom(JSON.stringify(ACCESS_LOG)),
      },
    });

    for (const route of ROUTES) {
      const signed = route.authorized && props.apiAuthorization === "iam";
      const added = this.httpApi.addRoutes({
        path: route.path,
        methods: [HttpMethod[route.method]],
        integration: new HttpLambdaIntegration("Integration", props.functions[route.function]),
        authorizer: signed ? new HttpIamAuthorizer() : undefined,
      });
      if (signed) this.iamRoutes.push(...added);
    }
  }

  private accessLog({ logRetention }: GatewayProps): LogGroup {
    // The last part of the stack's id is new at each creation, so a retained group never blocks the next deploy.
    const creation = Fn.select(2, Fn.split("/", Aws.STACK_ID));
    return new LogGroup(this, "AccessLog", {
      // Outside /aws/vendedlogs, each group takes room in one policy of the account, and a full one fails the deploy.
      logGroupName: `/aws/vendedlogs/paidonce/${Aws.STACK_NAME}/${this.node.addr.slice(-8)}-${creation}`,
      retention: logRetention,
      removalPolicy: RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
    });
  }
}
