import { milliseconds, seconds } from "dcps";
import { createNode } from "dcps/ros";
import { describe, expect, test, vi } from "vitest";
import { range } from "../support/simulation.js";
import { errorsOf, listen, STRING, startNodes } from "./nodes.js";

describe("names", () => {
  test("are relative to the namespace, or with ~ to the node", async () => {
    const node = await (await startNodes([])).join("arm", { namespace: "robot_1/left" });
    const resolved = async (name) => (await node.createPublisher(STRING, name)).name;
    expect(node).toMatchObject({ name: "arm", namespace: "/robot_1/left", fullName: "/robot_1/left/arm" });
    expect(await resolved("state")).toBe("/robot_1/left/state");
    expect(await resolved("/state")).toBe("/state");
    expect(await resolved("~/state")).toBe("/robot_1/left/arm/state");
    for (const name of ["", "~state", "a/~", "a b", "a/", 7, "a".repeat(254)]) {
      await expect(resolved(name)).rejects.toThrow(/BAD_PARAMETER.*topic/);
    }
  });

  test.each([
    ["/talker", {}, /node's name/],
    ["my-node", {}, /node's name/],
    ["talker", { namespace: "/a/" }, /namespace/],
    ["talker", { domian: 1 }, /domian.*domain/],
    ["talker", { domain: 233 }, /domain id/],
  ])("createNode(%j, %j) is refused", async (name, options, message) => {
    await expect((await startNodes([])).join(name, options)).rejects.toThrow(message);
  });
});

describe("the environment", () => {
  /** What `createNode` asks of a factory. One that only wraps another follows the process's variables. */
  async function requestedWith(variables, options = {}) {
    for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
    const create_participant = (domain, { network }) => Promise.reject({ domain, ...network });
    const requested = await createNode("probe", { factory: { create_participant }, ...options }).catch((each) => each);
    vi.unstubAllEnvs();
    return requested;
  }

  test.each([
    [{}, { domain: 0, interface: "all" }],
    [
      { ROS_DOMAIN_ID: " 42\n", ROS_LOCALHOST_ONLY: "0" },
      { domain: 42, interface: "all" },
    ],
    [{ ROS_DOMAIN_ID: "010", DCPS_INTERFACE: "eth0" }, { domain: 8 }],
    [
      { ROS_LOCALHOST_ONLY: "1", DCPS_INTERFACE: "eth0", ROS_STATIC_PEERS: "a" },
      { domain: 0, interface: "loopback", peers: [] },
    ],
    [
      { ROS_LOCALHOST_ONLY: "1", ROS_DISTRO: "humble" },
      { domain: 0, interface: "loopback", peers: [] },
    ],
    [
      { ROS_LOCALHOST_ONLY: "1", ROS_DISTRO: "jazzy", ROS_STATIC_PEERS: "a" },
      { domain: 0, interface: "all", multicast: false, peers: ["127.0.0.1"] },
    ],
    [{ ROS_STATIC_PEERS: "a; 10.0.0.7;" }, { domain: 0, interface: "all", peers: ["a", "10.0.0.7"] }],
    [
      { ROS_AUTOMATIC_DISCOVERY_RANGE: "LOCALHOST" },
      { domain: 0, interface: "all", multicast: false, peers: ["127.0.0.1"] },
    ],
    [
      { ROS_AUTOMATIC_DISCOVERY_RANGE: "off", ROS_STATIC_PEERS: "a" },
      { domain: 0, interface: "loopback", multicast: false, peers: [] },
    ],
  ])("%j gives %j", async (variables, expected) => {
    expect(await requestedWith(variables)).toEqual({ name: "/probe", ...expected });
  });

  test.each([
    ["ROS_DOMAIN_ID", "robot"],
    ["ROS_DOMAIN_ID", "233"],
    ["ROS_DOMAIN_ID", "08"],
    ["ROS_LOCALHOST_ONLY", "maybe"],
    ["ROS_AUTOMATIC_DISCOVERY_RANGE", "LAN"],
  ])("%s=%s is refused", async (name, value) => {
    expect((await requestedWith({ [name]: value })).message).toContain(`${name} is '${value}'`);
  });

  test("gives way to options", async () => {
    const options = { domain: 3, network: { interface: "eth0" } };
    const requested = await requestedWith({ ROS_DOMAIN_ID: "robot", ROS_LOCALHOST_ONLY: "1" }, options);
    expect(requested).toMatchObject({ domain: 3, interface: "eth0" });
  });
});

describe("topics", () => {
  test.each(["default", "sensor_data"])("a node that publishes once and closes is heard, under %s", async (qos) => {
    const { join, nodes } = await startNodes(["listener"], { latency: milliseconds(20) });
    const heard = await listen(nodes[0], "/chatter", { qos });
    const talker = await join("talker");
    await (await talker.createPublisher(STRING, "chatter", { qos })).publish({ data: "hello" });
    expect(await talker.close()).toEqual({ undelivered: 0 });
    await nodes[0].close();
    expect(heard).toEqual(["hello"]);
  });

  test("a new subscription gets the next message, and a burst that is deeper than its history", async () => {
    const { network, nodes } = await startNodes(["talker", "listener"], { latency: milliseconds(20) });
    const publisher = await nodes[0].createPublisher(STRING, "chatter");
    const heard = await listen(nodes[1], "chatter");
    const texts = range(50).map(String);
    for (const data of texts) await publisher.publish({ data });
    await network.run_for(seconds(1));
    expect(heard).toEqual(texts);
  });

  test("members that are left out take their defaults, and a misspelt one is refused", async () => {
    const { nodes } = await startNodes(["alone"]);
    const poses = [];
    await nodes[0].createSubscription("geometry_msgs/msg/Pose", "pose", (pose) => poses.push(pose));
    const publisher = await nodes[0].createPublisher("geometry_msgs/msg/Pose", "pose");
    await publisher.publish({ position: { x: 2 } });
    await expect(publisher.publish({ postion: {} })).rejects.toThrow(/BAD_PARAMETER.*postion/);
    await nodes[0].close();
    expect(poses).toEqual([{ position: { x: 2, y: 0, z: 0 }, orientation: { x: 0, y: 0, z: 0, w: 1 } }]);
  });

  test.each([
    ["transient_local", ["2"]],
    [{ durability: "transient_local", depth: 2 }, ["1", "2"]],
    ["default", []],
  ])("under %j a late subscription gets %j", async (qos, expected) => {
    const { network, nodes } = await startNodes(["talker", "listener"]);
    const publisher = await nodes[0].createPublisher(STRING, "map", { qos });
    for (const data of ["0", "1", "2"]) await publisher.publish({ data });
    await network.run_for(seconds(1));
    const heard = await listen(nodes[1], "map", { qos });
    await network.run_for(seconds(1));
    expect(heard).toEqual(expected);
  });

  test("a callback can close its own subscription, at a message that was waiting for it", async () => {
    const { network, nodes } = await startNodes(["talker", "listener", "crashing"]);
    const options = { qos: { durability: "transient_local" } };
    const publisher = await nodes[0].createPublisher(STRING, "map", options);
    for (const data of ["first", "second"]) await publisher.publish({ data });
    // This keeps createSubscription waiting while the messages arrive.
    network.crash(nodes[2].participant);
    const heard = [];
    const once = ({ data }) => subscription.close().then(() => heard.push(data));
    const subscription = await nodes[1].createSubscription(STRING, "map", once, options);
    await network.run_until(() => publisher.subscriptionCount === 0);
    expect(heard).toEqual(["first"]);
  });

  test.each(["latched", { depth: 0 }, { reliability: "RELIABLE" }, { dept: 1 }])("qos %j is refused", async (qos) => {
    const { nodes } = await startNodes(["talker"]);
    await expect(nodes[0].createPublisher(STRING, "map", { qos })).rejects.toThrow("BAD_PARAMETER");
  });

  test("a subscription that can never match its publisher is warned of", async () => {
    const { network, nodes } = await startNodes(["camera", "viewer"]);
    const emitWarning = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
    await nodes[0].createPublisher(STRING, "image", { qos: "sensor_data" });
    await listen(nodes[1], "image");
    await network.run_for(seconds(1));
    expect(emitWarning.mock.calls.join()).toMatch(/image.*reliab/i);
    emitWarning.mockRestore();
  });

  test("a callback that throws or rejects loses no later message", async () => {
    const { network, nodes } = await startNodes(["alone"]);
    const errors = errorsOf(nodes[0]);
    await nodes[0].createSubscription(STRING, "chatter", ({ data }) => {
      if (data === "thrown") throw data;
      return Promise.reject(data);
    });
    const publisher = await nodes[0].createPublisher(STRING, "chatter");
    for (const data of ["thrown", "rejected"]) await publisher.publish({ data });
    await network.run_until(() => errors.length === 2);
    expect(errors).toEqual(["thrown", "rejected"]);
  });

  test("a node that has crashed delays only the first new publisher", async () => {
    const { network, nodes } = await startNodes(["talker", "crashing"]);
    network.crash(nodes[1].participant);
    const start = network.now;
    for (const topic of ["a", "b", "c"]) await nodes[0].createPublisher(STRING, topic);
    expect(network.now - start).toBeLessThan(1100);
  });
});

describe("close", () => {
  test("waits for a running callback, which may still publish", async () => {
    const { network, nodes } = await startNodes(["relay", "other"]);
    const [relay, other] = nodes;
    const output = await relay.createPublisher(STRING, "out");
    await relay.createSubscription(STRING, "in", async (message) => {
      await network.clock.sleep(2000);
      await output.publish(message);
    });
    const heard = await listen(other, "out");
    await (await other.createPublisher(STRING, "in")).publish({ data: "last" });
    await network.run_for(seconds(1));
    await relay.close();
    expect(heard).toEqual(["last"]);
    await expect(output.publish()).rejects.toThrow("ALREADY_DELETED");
    await expect(relay.createPublisher(STRING, "late")).rejects.toThrow("/relay is closed");
    await output.close();
  });

  test("does not wait for the callback that awaits it", async () => {
    const { network, nodes } = await startNodes(["alone"]);
    let closedAt;
    await nodes[0].createSubscription(STRING, "quit", async () => {
      await nodes[0].close();
      closedAt = network.now;
    });
    await (await nodes[0].createPublisher(STRING, "quit")).publish();
    const start = network.now;
    expect((await network.run_until(() => closedAt)) - start).toBeLessThan(100);
  });

  test("rejects waits, waits for no node that has crashed, and leaves no timer", async () => {
    const { network, nodes } = await startNodes(["closing", "crashing"]);
    network.crash(nodes[1].participant);
    await nodes[0].createActionServer("example_interfaces/action/Fibonacci", "count", () => ({}));
    const waiting = nodes[0].waitForGraph(() => false).catch((error) => error);
    const start = network.now;
    await Promise.all([nodes[0].close(), nodes[0].close(), nodes[0][Symbol.asyncDispose]()]);
    expect(network.now - start).toBeLessThan(100);
    expect((await waiting).message).toMatch("ALREADY_DELETED");
    await nodes[1].close();
    await network.run_for(seconds(1));
    expect(network.hasPendingEvents).toBe(false);
  });
});
