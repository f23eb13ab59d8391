import { deploymentOn, type RunningDeployment } from "./deployment.js";
import { type RunnerAccess, runnerClient } from "./runner-client.js";

export async function deploymentAt(access: RunnerAccess): Promise<RunningDeployment> {
  const runner = runnerClient(access);
  // A stack has no clock to read, so this also keeps made-up payments away from one.
  const readLead = async (): Promise<number> => (await runner.now()) - Date.now();
  let aheadMs = await readLead();
  return deploymentOn({
    api: runner.api,
    now: () => Date.now() + aheadMs,
    async moveTo(ms) {
      await runner.moveClock(ms);
      aheadMs = await readLead();
    },
    async deliverOne(event) {
      await runner.deliver(event);
      const { state } = await runner.settled(event.id);
      if (state === "dead")
        throw new Error(`The ${event.type} event ${event.id} failed. The runner's output says why.`);
    },
  });
}
