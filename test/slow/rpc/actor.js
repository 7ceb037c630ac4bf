// A requester or a replier in a process of its own. It prints "ready", and its findings as JSON when its work is done.
import { once } from "node:events";
import { setImmediate } from "node:timers/promises";
import { DomainParticipantFactory, DURATION_INFINITE, seconds } from "dcps";
import { createReplier, createRequester } from "dcps/rpc";
import { ASK, question } from "../../rpc/support.js";

const {
  role,
  name,
  domain,
  transport = "zmq",
  from,
  count,
  instances = [],
  hangs,
  exits,
} = JSON.parse(process.argv[2]);
const participant = await DomainParticipantFactory.get_instance().create_participant(domain, {
  network: { transport, lease_duration: seconds(hangs ? 2 : 30) },
});

async function reply() {
  const handled = [];
  async function handle({ n }) {
    handled.push(n);
    if (hangs) await new Promise(() => console.log("handling"));
    return { n, by: name, bytes: [] };
  }
  await createReplier(participant, ASK, handle, { instance: name });
  console.log("ready");
  await once(process.stdin.resume(), "end");
  await participant.close();
  return handled;
}

/** Its handler is a plain function, and closes only after an `await`. */
async function shutDown() {
  async function close({ n }) {
    await setImmediate();
    await participant.close({ max_wait: DURATION_INFINITE });
    if (exits) process.exit(0);
    return { n, by: name, bytes: [] };
  }
  await createReplier(participant, ASK, (request) => close(request));
  return "serving";
}

async function request() {
  const requester = await createRequester(participant, ASK);
  const max_wait = seconds(100);
  for (const instance of instances) await requester.waitForReplier({ instance, max_wait });
  const outcomes = [];
  let next = 0;
  async function work() {
    for (let index = next++; index < count; index = next++) {
      const outcome = requester.request(question(from + index), { max_wait });
      outcomes[index] = await outcome.then(
        ({ n, by }) => `${n} ${by}`,
        ({ message }) => message,
      );
      if (index === count / 4) console.log("under way");
    }
  }
  console.log("ready");
  await Promise.all(Array.from({ length: 64 }, work));
  await participant.close();
  return outcomes;
}

console.log(JSON.stringify(await { request, reply, shutDown }[role]()));
