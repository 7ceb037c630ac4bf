// Requesters and repliers that come, go, crash and are cut off from each other.
import assert from "node:assert/strict";
import { DURATION_INFINITE, milliseconds, seconds } from "dcps";
import { createReplier, createRequester } from "dcps/rpc";
import { SimulatedNetwork } from "dcps/testing";
import { ASK, question } from "../rpc/support.js";
import { Chance } from "../support/chance.js";
import { checkLedger } from "./request-ledger.js";
import { explainFailure, pickEvent } from "./story.js";

const EVENTS_PER_HISTORY = 90;
const LEASE_MS = 1500;
const MAX_NODES = 4;
const INSTANCES = ["a", "b"];
const FAULTS = new Set(["setLoss", "split", "pause", "crash", "closeInHaste"]);

const remove = (items, item) => items.splice(items.indexOf(item), 1);

class World {
  nodes = [];
  requests = [];
  /** The ends of the handlers that are running. */
  running = [];
  pending = [];
  errors = [];
  story = [];
  #count = 0;

  constructor(seed) {
    const chance = new Chance(seed);
    this.chance = chance;
    this.isCalm = chance.happens(0.3);
    this.network = new SimulatedNetwork({
      seed,
      latency: milliseconds(chance.pick([0.1, 2, 20])),
      jitter: milliseconds(chance.pick([0, 1, 40])),
      loss: this.isCalm ? 0 : chance.pick([0, 0.05, 0.2]),
      duplication: chance.pick([0, 0.1]),
    });
  }

  get awakeNodes() {
    return this.nodes.filter(({ wake }) => !wake);
  }

  async addNode() {
    const { chance } = this;
    const network = {
      transport: chance.pick(["zmq", "udp"]),
      // With unequal leases, one side can lose the other unnoticed.
      lease_duration: milliseconds(LEASE_MS * chance.pick([1, 1, 3])),
      limits: { send_window_bytes: chance.pick([8192, 1 << 22]) },
    };
    const participant = await this.network.factory.create_participant(0, { network });
    participant.on("error", (error) => this.errors.push(error));
    this.nodes.push({ name: `node${this.#count++}`, participant, requesters: [], repliers: [] });
    return this.nodes.at(-1);
  }

  async addRequester(node) {
    const entity = await createRequester(node.participant, ASK, { maxOutstanding: this.chance.pick([2, 1024]) });
    node.requesters.push({ name: `requester${this.#count++}`, node, entity });
    return node.requesters.at(-1);
  }

  async addReplier(node, instance = this.chance.pick([undefined, ...INSTANCES])) {
    const replier = { name: `replier${this.#count++}`, node, instance };
    const options = { instance, concurrency: this.chance.pick([1, 4096]) };
    replier.entity = await createReplier(node.participant, ASK, (...args) => this.#handle(replier, ...args), options);
    node.repliers.push(replier);
  }

  request(
    requester,
    { isPatient = this.chance.happens(0.7), instance = this.chance.pick([undefined, undefined, ...INSTANCES]) } = {},
  ) {
    const { chance } = this;
    const request = { n: this.requests.length, requester, instance, isPatient, handledBy: [] };
    Object.assign(request, { bytes: chance.pick([0, 0, 200, 5000]), throws: chance.happens(0.1) });
    request.controller = new AbortController();
    const max_wait = isPatient ? DURATION_INFINITE : milliseconds(chance.pick([5, 100, 2000]));
    this.requests.push(request);
    requester.entity
      .request(question(request.n, request.bytes), { instance, max_wait, signal: request.controller.signal })
      .then(
        (reply) => Object.assign(request, { isSettled: true, reply }),
        (error) => Object.assign(request, { isSettled: true, error }),
      );
    return request;
  }

  endHandlers() {
    for (const end of this.running.splice(0)) end();
  }

  depart(node, options) {
    remove(this.nodes, node);
    for (const requester of node.requesters) requester.isClosed = true;
    this.pending.push(node.participant.close(options));
  }

  async #handle(replier, { n, bytes }, { signal }) {
    const request = this.requests[n];
    request.handledBy.push(replier);
    if (this.chance.happens(0.4)) await new Promise((end) => this.running.push(end));
    request.wasAborted = signal.aborted;
    if (request.throws) throw new Error(`no ${n}`);
    return { n, by: replier.name, bytes };
  }
}

const onWorld = {
  join: [2, (world) => world.nodes.length < MAX_NODES && world.addNode()],
  shortWait: [22, ({ network, chance }) => network.run_for(milliseconds(chance.pick([0.1, 3, 30, 150])))],
  longWait: [3, ({ network, chance }) => network.run_for(milliseconds(LEASE_MS * (0.5 + chance.next())))],
  endHandlers: [6, (world) => world.endHandlers()],
  setLoss: [2, ({ network, chance }) => network.set_loss(chance.pick([0, 0.05, 0.2, 0.5]))],
  heal: [3, heal],
};

const onNode = {
  addRequester: [3, (world, node) => world.addRequester(node)],
  addReplier: [4, (world, node) => world.addReplier(node)],
  split: [
    2,
    ({ network, chance }, node) => network.split(node.participant, undefined, { one_way: chance.happens(0.3) }),
  ],
  pause: [1, ({ network }, node) => Object.assign(node, { wake: network.pause(node.participant) })],
  close: [1, (world, node) => world.depart(node, { max_wait: DURATION_INFINITE })],
  closeInHaste: [0.5, (world, node) => world.depart(node, { max_wait: milliseconds(1) })],
  crash: [
    1,
    (world, node) => {
      node.hasCrashed = true;
      world.network.crash(node.participant);
      world.depart(node, { max_wait: seconds(0) });
    },
  ],
};

const onRequester = {
  request: [25, (world, requester) => world.request(requester)],
  burst: [3, (world, requester) => Array.from({ length: 8 }, () => world.request(requester))],
  closeRequester: [
    1,
    (_world, requester) => {
      remove(requester.node.requesters, requester);
      requester.isClosed = true;
      return requester.entity.close();
    },
  ],
};

const onReplier = {
  closeReplier: [
    3,
    (world, replier) => {
      remove(replier.node.repliers, replier);
      world.pending.push(replier.entity.close({ max_wait: DURATION_INFINITE }));
    },
  ],
};

const onRequest = {
  cancel: [3, (_world, request) => Object.assign(request, { isCancelled: true }).controller.abort()],
};

const EVENTS = [
  [onWorld, (world) => [world]],
  [onNode, (world) => world.awakeNodes],
  [onRequester, (world) => world.awakeNodes.flatMap(({ requesters }) => requesters)],
  [onReplier, (world) => world.awakeNodes.flatMap(({ repliers }) => repliers)],
  [onRequest, (world) => world.requests.filter(({ isSettled, requester }) => !isSettled && !requester.node.wake)],
];

function heal({ network, nodes }) {
  network.heal();
  for (const node of nodes) {
    node.wake?.();
    node.wake = undefined;
  }
}

/** Lets time pass, with every handler ending, until `isDone`. */
async function settle(world, isDone) {
  for (let waited = 0; !isDone() && waited < 60_000; waited += 250) {
    world.endHandlers();
    await world.network.run_for(milliseconds(250));
  }
}

/** Once the faults are over and each instance has a replier, every request ends, and new ones are answered. */
async function recover(world) {
  world.network.set_loss(0);
  heal(world);
  const node = await world.addNode();
  for (const instance of INSTANCES) await world.addReplier(node, instance);
  const isOver = () => world.requests.every(({ isSettled, requester }) => isSettled || requester.node.hasCrashed);
  await world.network.run_for(milliseconds(4 * LEASE_MS));
  await settle(world, isOver);
  checkLedger(world);
  await world.addRequester(node);
  const last = world.nodes
    .flatMap(({ requesters }) => requesters)
    .map((each) => world.request(each, { isPatient: true }));
  await settle(world, isOver);
  for (const { n, reply, throws, error } of last)
    assert.ok(reply || throws, `request ${n} failed at the end: ${error}`);
}

async function closeAll(world) {
  for (const node of [...world.nodes]) world.depart(node);
  let isClosed = false;
  Promise.all(world.pending).then(
    () => (isClosed = true),
    (error) => world.errors.push(error),
  );
  await settle(world, () => isClosed);
  assert.ifError(world.errors[0]);
  assert.ok(isClosed, "a close has never ended");
}

/** Plays one random history to its end, and gives its world. An error names the seed, and has the story as `cause`. */
export async function playHistory(seed) {
  const world = new World(seed);
  try {
    await world.addReplier(await world.addNode());
    await world.addRequester(await world.addNode());
    for (let count = 0; count < EVENTS_PER_HISTORY; count++) {
      const { name, act, subject } = pickEvent(world, EVENTS);
      if (!subject || (world.isCalm && FAULTS.has(name))) continue;
      world.story.push(
        `${world.network.now.toFixed(1)} ms: ${name} ${subject.name ?? subject.n ?? ""}, before request ${world.requests.length}`,
      );
      await act(world, subject);
    }
    await recover(world);
    await closeAll(world);
    checkLedger(world);
    return world;
  } catch (error) {
    throw explainFailure(error, seed, world.story);
  }
}
