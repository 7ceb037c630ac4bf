// The ledger of requests: each is handled at most once, and ends with its own reply or with an error that is true.
import assert from "node:assert/strict";
import { RemoteError } from "dcps/rpc";

const SAYS_UNSENT = /No replier was found|was not sent/;

function checkRequest({ n, instance, handledBy, reply, error, isSettled, throws, bytes, requester }) {
  assert.ok(handledBy.length <= 1, `request ${n} was handled by ${handledBy.map(({ name }) => name)}`);
  assert.ok(isSettled || requester.node.hasCrashed, `request ${n} has never ended`);
  const [replier] = handledBy;
  if (replier && instance) assert.equal(replier.instance, instance, `request ${n} went to another instance`);
  if (reply) assert.deepEqual([reply.n, reply.by, reply.bytes.length, throws], [n, replier?.name, bytes, false]);
  if (SAYS_UNSENT.test(error?.message)) assert.ok(!replier, `request ${n} was handled, yet: ${error.message}`);
  if (error instanceof RemoteError && !/has closed/.test(error.message)) assert.equal(error.message, `no ${n}`);
}

/** With no faults, a request that may wait for ever fails only if its handler throws or its requester gives it up. */
function checkCalmRequest({ n, error, isPatient, isCancelled, throws, requester, handledBy }) {
  if (!error || !isPatient || isCancelled || (requester.isClosed && /ALREADY_DELETED/.test(error.message))) return;
  assert.ok(throws && handledBy.length === 1, `request ${n} failed though nothing did: ${error.message}`);
}

export function checkLedger({ requests, isCalm }) {
  for (const request of requests) {
    checkRequest(request);
    if (isCalm) checkCalmRequest(request);
  }
}
