import { serve } from "../../lib/api/router.js";
import { httpRequest, SANDBOX_TOKEN } from "../../lib/testing/sandbox.js";
import { HOUR, MINUTE, SECOND } from "./scheduler.js";

/** Calls again until there is an answer other than a 5xx. */
export function insist(world, role, request, answered = () => {}) {
  const { scheduler } = world;
  scheduler.spawn(role, request, (response) => {
    if (response && !(response.statusCode >= 500)) return answered(response);
    scheduler.after(scheduler.pick([SECOND, 6 * MINUTE, HOUR]), () => insist(world, role, request, answered), null);
  });
}

export function callApi({ app }, method, path, { body, headers } = {}) {
  return serve(
    app,
    httpRequest(method, path, { body, headers: { authorization: `Bearer ${SANDBOX_TOKEN}`, ...headers } }),
  );
}
