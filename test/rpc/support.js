import { loadTypes } from "dcps/codegen";
import { createReplier, createRequester } from "dcps/rpc";
import { SimulatedNetwork } from "dcps/testing";

export const { QuestionTypeSupport, AnswerTypeSupport, KeyedTypeSupport } = await loadTypes({
  text: `
    struct Question { uint32 n; sequence<octet> bytes; };
    struct Answer { uint32 n; string by; sequence<octet> bytes; };
    struct Keyed { @key uint32 n; };`,
});

export const ASK = { name: "Test/Ask", request: QuestionTypeSupport, reply: AnswerTypeSupport };

export const question = (n, size = 0) => ({ n, bytes: new Uint8Array(size) });

/** A handler that answers with the request's number and bytes, and lists the numbers in `handled`. */
export function echo(by = "") {
  const handled = [];
  const handler = ({ n, bytes }) => {
    handled.push(n);
    return { n, by, bytes };
  };
  return Object.assign(handler, { handled });
}

/** A handler that answers when the test calls `answer` on one of its `calls`. */
export function manual(by = "") {
  const calls = [];
  const handler = ({ n, bytes }, { signal, headers }) =>
    new Promise((resolve) => calls.push({ n, signal, headers, answer: () => resolve({ n, by, bytes }) }));
  return Object.assign(handler, { calls });
}

/** Follows a promise: `state` has its `value` or its `error` once it has settled. */
export function follow(promise) {
  const state = { isSettled: false };
  promise.then(
    (value) => Object.assign(state, { isSettled: true, value }),
    (error) => Object.assign(state, { isSettled: true, error }),
  );
  return state;
}

/** A simulated network, on which each requester and replier gets a participant of its own unless it is given one. */
export function domain(options, qos) {
  const network = new SimulatedNetwork(options);
  const join = () => network.factory.create_participant(0, qos);
  const onParticipant = async (given, create) => {
    const participant = given ?? (await join());
    return Object.assign(await create(participant), { participant });
  };
  return {
    network,
    join,
    requester: ({ on, service = ASK, ...more } = {}) => onParticipant(on, (p) => createRequester(p, service, more)),
    replier: (handler, { on, service = ASK, ...more } = {}) =>
      onParticipant(on, (p) => createReplier(p, service, handler, more)),
  };
}
