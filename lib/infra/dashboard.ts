import { AlarmStatusWidget, Dashboard, GraphWidget, type IAlarm, type Metric } from "aws-cdk-lib/aws-cloudwatch";
import { level, type Measured } from "./alarms-list.js";

/** It shows fewer than 50 metrics, the most that a dashboard of CloudWatch's free allowance may. */
export function createDashboard(of: Measured, alarms: readonly IAlarm[]): Dashboard {
  const graph = (title: string, left: Metric[]): GraphWidget =>
    new GraphWidget({ title, left, width: 8, leftYAxis: { min: 0 } });
  const sums = (...names: string[]): Metric[] => names.map((name) => of.metric(name));
  const levels = (...names: string[]): Metric[] => names.map((name) => level(of, name));
  const depths = [
    of.metricEventBacklog({ label: "eventQueue" }),
    of.metricEventDeadLetters({ label: "eventDeadLetterQueue" }),
    of.metricOutboxBacklog({ label: "outboxQueue" }),
    of.metricOutboxDeadLetters({ label: "outboxDeadLetterQueue" }),
  ];
  const functions = Object.entries(of.functions);
  const errors = functions.map(([label, each]) => each.metricErrors({ label }));
  const durations = functions.map(([label, each]) => each.metricDuration({ label, statistic: "p99" }));

  return new Dashboard(of, "Dashboard", {
    widgets: [
      [new AlarmStatusWidget({ title: "Alarms", alarms: [...alarms], width: 24, height: 4 })],
      [
        graph("Deliveries", sums("Deliveries", "Duplicates", "MissedEvents")),
        graph("Refused or failed", sums("BadSignatures", "UnlistedSenders", "Refusals", "DeliveryFailures")),
        graph("Attempts", sums("Processed", "Unmatched", "Failures", "OrdersPaidTwice", "Contradictions")),
      ],
      [
        graph("Queues", depths),
        graph(
          "Oldest unfinished work",
          levels("OldestUnfinishedSeconds", "OldestWaitingSeconds", "OldestFailingOutboxSeconds", "BackfillLagSeconds"),
        ),
        graph("Given up", levels("DeadEvents", "FailedOutboxRows", "HeldOutboxRows")),
      ],
      [
        graph("Sweeper", [...sums("Sweeps", "Requeued"), level(of, "SweepFailures")]),
        graph("Errors", [...errors, of.metricServerErrors({ label: "5xx on any route" })]),
        graph("Duration, p99", durations),
      ],
    ],
  });
}
