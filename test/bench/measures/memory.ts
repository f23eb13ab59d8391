import { callApi, deliver, deploy, handle, shareOut, takeAll } from "../rig/deployment.js";
import { SMALLEST_MB } from "../rig/lambda.js";
import { sale } from "../traffic/stories.js";

const saleWithJob = () => ({ ...sale()[0], type: "checkout.session.async_payment_succeeded" });

/** The most memory that each function's process has held, after it has done its own kind of work `events` times. */
async function peaksOf(rig, { events: count, passes }, memoryMb?) {
  const { start, queue, outbox } = await deploy(rig, "ours");
  const endpoints = Object.fromEntries(Object.entries(rig.connections).map(([name, { endpoint }]) => [name, endpoint]));
  const events = Array.from({ length: count }, saleWithJob);
  const peaks = {};
  const run = async (name, items, work) => {
    const lambda = await start(name, { endpoints, memoryMb });
    await shareOut([lambda], items, work);
    peaks[name] = (await lambda.look()).peakMb;
  };
  await run("ingest", events, deliver);
  // It surveys the backlog before the consumer clears it.
  await run("sweeper", Array(passes).fill({}), (sweeper, event) => sweeper.invoke(event));
  await run("consumer", await takeAll(queue), handle);
  const jobs = await takeAll(outbox);
  if (jobs.length === 0) throw new Error("No job was queued, so the dispatcher would be measured idle.");
  await run("dispatcher", jobs, handle);
  await run("api", events, async (api, { data }) => {
    const query = `?id=${data.object.client_reference_id}`;
    await callApi(api, "POST", `/v1/accounts/-/spend${query}`, { unit: "points", amount: 1 });
    await callApi(api, "GET", `/v1/accounts/-${query}`);
  });
  return peaks;
}

/** A function that outgrows its heap ends, and fails the run. Nothing here is timed, so the two run side by side. */
export async function memory(rig, sizes) {
  const [stack, smallest] = await Promise.all([peaksOf(rig, sizes), peaksOf(rig, sizes, SMALLEST_MB)]);
  return { stack, smallest };
}
