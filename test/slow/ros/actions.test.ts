import { getEventListeners, once } from "node:events";
import { milliseconds, seconds } from "dcps";
import { GoalError, rosType } from "dcps/ros";
import { describe, expect, test, vi } from "vitest";
import { errorsOf, startNodes } from "../../ros/nodes.js";
import { range } from "../../support/simulation.js";

const FIBONACCI = "example_interfaces/action/Fibonacci";
const [UNKNOWN, ACCEPTED, EXECUTING, CANCELING, SUCCEEDED, CANCELED] = range(6);

/** Runs until its goal is canceled, and then gives a partial result. */
const untilCanceled = ({ order }, { signal }) => once(signal, "abort").then(() => ({ sequence: [order] }));

async function start(handler, options = {}, networkOptions = {}) {
  const { network, nodes } = await startNodes(["robot", "operator"], networkOptions);
  const [robot, operator] = nodes;
  const server = await robot.createActionServer(FIBONACCI, "count", handler, options);
  const client = await operator.createActionClient(FIBONACCI, "count");
  const run = (promise) => network.run_until(promise, seconds(600));
  const failureOf = (promise) =>
    run(
      promise.then(
        () => "succeeded",
        (error) => error,
      ),
    );
  return { network, robot, operator, server, client, run, failureOf };
}

/** The action's services and status topic, as a client of ROS 2 uses them. */
async function partsOf(node, run) {
  const type = await rosType(FIBONACCI);
  const caller = async (service, name) => {
    const client = await node.createClient(service, `count/_action/${name}`);
    return (request) => run(client.call(request));
  };
  const statuses = [];
  const onStatus = ({ status_list }) => statuses.push(status_list.map(({ status }) => status));
  await node.createSubscription("action_msgs/msg/GoalStatusArray", "count/_action/status", onStatus, {
    qos: "transient_local",
  });
  return {
    statuses,
    sendGoal: await caller(type.sendGoal, "send_goal"),
    getResult: await caller(type.getResult, "get_result"),
    cancelGoal: await caller("action_msgs/srv/CancelGoal", "cancel_goal"),
  };
}

const idOf = (number) => ({ uuid: new Uint8Array(16).fill(number) });

test("goals run side by side, each with its own feedback before its own result", async () => {
  const handler = async ({ order }, { publishFeedback }) => {
    for (const step of range(20)) await publishFeedback({ sequence: [order, step] });
    await network.clock.sleep(30_000);
    await publishFeedback({ sequence: [order, 20] });
    return { sequence: [order] };
  };
  const { network, client, run } = await start(handler, {}, { latency: milliseconds(5) });
  const pursue = async (order) => {
    const feedback = [];
    const result = await client.call({ order }, { onFeedback: ({ sequence }) => feedback.push([...sequence]) });
    expect([...result.sequence]).toEqual([order]);
    expect(feedback).toEqual(range(21).map((step) => [order, step]));
  };
  await run(Promise.all([pursue(1), pursue(2)]));
  expect(network.now).toBeLessThan(35_000);
});

test("feedback that overtakes the goal's reply is delivered", async () => {
  const { network, nodes } = await startNodes(["robot", "operator"]);
  const [robot, operator] = nodes;
  const type = await rosType(FIBONACCI);
  const feedback = await robot.createPublisher(type.feedbackMessage, "count/_action/feedback");
  await robot.createService("action_msgs/srv/CancelGoal", "count/_action/cancel_goal", () => ({}));
  await robot.createService(type.getResult, "count/_action/get_result", () => ({ status: UNKNOWN }));
  await robot.createService(type.sendGoal, "count/_action/send_goal", async ({ goal_id }) => {
    await feedback.publish({ goal_id, feedback: { sequence: [1] } });
    await network.clock.sleep(100);
    return { accepted: true };
  });
  const onFeedback = vi.fn();
  const client = await operator.createActionClient(FIBONACCI, "count");
  const goal = await network.run_until(client.sendGoal({}, { onFeedback }));
  expect(onFeedback).toHaveBeenCalledOnce();
  await expect(network.run_until(goal.result)).rejects.toMatchObject({ status: "unknown" });
});

test("a goal is rejected if accept says no or throws", async () => {
  const handler = vi.fn();
  const { robot, client, failureOf } = await start(handler, { accept: async ({ order }) => order && JSON.parse("{") });
  const errors = errorsOf(robot);
  for (const order of [0, 1]) {
    const error = await failureOf(client.call({ order }));
    expect(error).toBeInstanceOf(GoalError);
    expect(error).toMatchObject({ status: "rejected", message: expect.stringContaining("/count") });
  }
  expect(errors).toEqual([expect.any(SyntaxError)]);
  expect(handler).not.toHaveBeenCalled();
});

test("a goal is aborted by abort, by a throw, and by a result that does not fit", async () => {
  const emitWarning = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  const { client, failureOf } = await start(({ order }, { abort }) => {
    if (order === 1) throw new Error("The arm is stuck.");
    return order === 0 ? abort({ sequence: [7] }) : { sequence: "none" };
  });
  expect(await failureOf(client.call())).toMatchObject({ status: "aborted", result: { sequence: Int32Array.of(7) } });
  expect(emitWarning).not.toHaveBeenCalled();
  for (const order of [1, 2]) expect(await failureOf(client.call({ order }))).toMatchObject({ status: "aborted" });
  expect(emitWarning.mock.calls.join()).toMatch(/The arm is stuck.*sequence/s);
  emitWarning.mockRestore();
});

describe("cancelling", () => {
  test("gives the partial result, unless the server refuses", async () => {
    const { client, run, failureOf } = await start(untilCanceled, { acceptCancel: ({ order }) => order === 1 });
    const [first, second] = [await run(client.sendGoal({ order: 1 })), await run(client.sendGoal({ order: 2 }))];
    expect(await run(second.cancel())).toBe(false);
    expect(await run(first.cancel())).toBe(true);
    expect(await failureOf(first.result)).toMatchObject({ status: "canceled", result: { sequence: Int32Array.of(1) } });
    expect(await run(first.cancel())).toBe(false);
  });

  test.each([
    ["before the goal is accepted", 50],
    ["while it runs", 2000],
  ])("by a signal %s reaches the server, though the client closes at once", async (_, delay) => {
    const handler = (_goal, { signal }) => network.clock.sleep(60_000, undefined, { signal, ref: false });
    const accept = () => network.clock.sleep(100, true);
    const { network, robot, operator, client, run, failureOf } = await start(handler, { accept });
    const { statuses } = await partsOf(robot, run);
    const signal = network.clock.timeout(delay);
    expect(await failureOf(client.call({}, { signal }))).toBe(signal.reason);
    await operator.close();
    await network.run_for(seconds(1));
    expect(statuses.at(-1)).toEqual([CANCELED]);
  });

  test("leaves no goal running when max_wait ends before it is accepted", async () => {
    const handler = vi.fn(untilCanceled);
    const { network, client, failureOf } = await start(handler, { accept: () => network.clock.sleep(3000, true) });
    expect((await failureOf(client.call({}, { max_wait: seconds(1) }))).message).toMatch("TIMEOUT");
    await network.run_for(seconds(5));
    expect(handler).not.toHaveBeenCalled();
  });

  test.each([
    ["all", undefined, undefined, [1, 2, 3]],
    ["one id", 2, undefined, [2]],
    ["a stamp", undefined, 2, [1, 2]],
    ["an id and a stamp", 3, 1, [1, 3]],
  ])("by %s", async (_, id, stampOf, expected) => {
    const { operator, run } = await start(untilCanceled);
    const { sendGoal, cancelGoal } = await partsOf(operator, run);
    const stamps = {};
    for (const number of [1, 2, 3]) stamps[number] = (await sendGoal({ goal_id: idOf(number) })).stamp;
    const { return_code, goals_canceling } = await cancelGoal({
      goal_info: { goal_id: idOf(id ?? 0), stamp: stamps[stampOf] },
    });
    expect(return_code).toBe(0);
    expect(goals_canceling).toEqual(expected.map((number) => ({ goal_id: idOf(number), stamp: stamps[number] })));
  });

  test("says why it failed", async () => {
    const handler = (goal, context) => (goal.order ? untilCanceled(goal, context) : {});
    const { operator, run } = await start(handler, { acceptCancel: () => false });
    const { sendGoal, cancelGoal, getResult } = await partsOf(operator, run);
    await sendGoal({ goal_id: idOf(1), goal: { order: 1 } });
    await sendGoal({ goal_id: idOf(3) });
    await getResult({ goal_id: idOf(3) });
    for (const code of [1, 2, 3]) {
      expect(await cancelGoal({ goal_info: { goal_id: idOf(code) } })).toEqual({
        return_code: code,
        goals_canceling: [],
      });
    }
  });
});

test("each status is published, an id is taken once, and a result is kept for resultTimeout", async () => {
  const handler = (goal, context) => (goal.order ? untilCanceled(goal, context) : { sequence: [5] });
  const { network, operator, run } = await start(handler, { resultTimeout: seconds(20) });
  const { statuses, sendGoal, getResult, cancelGoal } = await partsOf(operator, run);
  await sendGoal({ goal_id: idOf(1), goal: { order: 1 } });
  await cancelGoal({});
  await network.run_for(seconds(21));
  expect(statuses).toEqual([[ACCEPTED], [EXECUTING], [CANCELING], [CANCELED], []]);
  const goal_id = idOf(2);
  expect([(await sendGoal({ goal_id })).accepted, (await sendGoal({ goal_id })).accepted]).toEqual([true, false]);
  await network.run_for(seconds(19));
  expect(await getResult({ goal_id })).toEqual({ status: SUCCEEDED, result: { sequence: Int32Array.of(5) } });
  await network.run_for(seconds(2));
  expect((await getResult({ goal_id })).status).toBe(UNKNOWN);
});

describe("a goal that is running", () => {
  test.each([
    ["gives way", untilCanceled, 100],
    ["hangs", () => new Promise(() => {}), 5100],
  ])("is aborted when its node closes, and its handler %s", async (_, handler, limitMs) => {
    const { network, robot, client, run, failureOf } = await start(handler);
    const goal = await run(client.sendGoal());
    await network.run_for(seconds(1));
    const closedFrom = network.now;
    await robot.close();
    expect(network.now - closedFrom).toBeLessThan(limitMs);
    expect(await failureOf(goal.result)).toMatchObject({ status: "aborted" });
  });

  test("fails at the lease of a server that has crashed", async () => {
    const { network, robot, client, run, failureOf } = await start(untilCanceled);
    const goal = await run(client.sendGoal());
    await network.run_for(seconds(1));
    network.crash(robot.participant);
    expect((await failureOf(goal.result)).message).toMatch("count");
    expect(network.now).toBeLessThan(15_000);
    expect(client.isAvailable).toBe(false);
  });

  test("is aborted if its handler closes the node", async () => {
    const { robot, client, failureOf } = await start(() => void robot.close(), {}, { latency: milliseconds(5) });
    expect(await failureOf(client.call())).toMatchObject({ status: "aborted" });
  });

  test("fails when its client closes", async () => {
    const { client, run, failureOf } = await start(untilCanceled);
    const goal = await run(client.sendGoal());
    await client.close();
    expect((await failureOf(goal.result)).message).toMatch("ALREADY_DELETED");
  });
});

test("a call with no server times out, and names the action", async () => {
  const { server, client, network, failureOf } = await start(untilCanceled);
  await server.close();
  await network.run_for(seconds(1));
  expect((await failureOf(client.call())).message).toMatch(/TIMEOUT.*count/);
});

test("a server that closes just after accepting a goal still gives its result", async () => {
  const { robot, client, run, failureOf } = await start(untilCanceled, { accept }, { latency: milliseconds(20) });
  let closed;
  function accept() {
    setImmediate(() => (closed = robot.close()));
    return true;
  }
  expect(await failureOf(client.call({ order: 3 }))).toMatchObject({ status: "aborted" });
  await run(closed);
});

test("goals that share a signal give it one listener", async () => {
  const { client, run } = await start(untilCanceled);
  const { signal } = new AbortController();
  await run(Promise.all(range(12).map(() => client.sendGoal({}, { signal }))));
  expect(getEventListeners(signal, "abort")).toHaveLength(1);
});
