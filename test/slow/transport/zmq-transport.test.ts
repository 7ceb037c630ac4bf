import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { A, B, KINDS, link, relayTo, start, until } from "../../transport/bare-links.js";

/** Port 1 of the loopback refuses every connection, as a firewall may. */
const BLOCKED_PORT = 1;

describe.each(KINDS)("on %s", (kind) => {
  async function inOrderOfPrefix() {
    const nodes = [await start(kind), await start(kind)];
    return nodes.sort((one, other) => (one.prefix < other.prefix ? -1 : 1));
  }

  test("of two that have discovered each other, only the lower prefix connects", async () => {
    const [lower, higher] = await inOrderOfPrefix();
    higher.open(lower);
    lower.open(higher);
    await until(() => expect(higher.ready).toEqual([lower.prefix]));
    expect([lower.acceptedCount, higher.acceptedCount]).toEqual([0, 1]);
  });

  test("the higher prefix connects if the lower cannot", async () => {
    const [lower, higher] = await inOrderOfPrefix();
    const toHigher = lower.open(higher, BLOCKED_PORT);
    higher.open(lower);
    await until(() => expect(lower.ready).toEqual([higher.prefix]));
    toHigher.send([Buffer.from("hello")]);
    await until(() => expect(higher.texts()).toEqual(["hello"]));
  });

  test("the lower prefix gives up an old connection when the higher makes a new one", async () => {
    const [lower, higher] = await inOrderOfPrefix();
    const relay = await relayTo(higher.port);
    const [toHigher, first] = [lower.open(higher, relay.port), higher.open(lower, BLOCKED_PORT)];
    await until(() => expect(higher.ready).toHaveLength(1));
    toHigher.peer.connection.openedAt -= 60_000;
    relay.freeze();
    first.close();
    higher.open(lower);
    await until(() => expect(lower.ready).toHaveLength(2));
    toHigher.send([Buffer.from("hello")]);
    await until(() => expect(higher.texts()).toEqual(["hello"]));
  });

  test.each([0, 1])(
    "a link that side %i closes ends its connection, and the other side makes another",
    async (side) => {
      const nodes = await inOrderOfPrefix();
      const [closing, other] = side === 0 ? nodes : nodes.toReversed();
      const [closed, kept] = [closing.open(other), other.open(closing)];
      await until(() => expect([closing.ready.length, other.ready.length]).toEqual([1, 1]));
      closed.close();
      await until(() => expect(other.ready).toHaveLength(2));
      kept.send([Buffer.from("still here")]);
      await until(() => expect(closing.texts()).toEqual(["still here"]));
    },
  );

  describe.each([
    ["altered", (bytes) => bytes.map((byte, at) => (at === bytes.length - 1 ? byte ^ 1 : byte)), []],
    ["replayed", (_, earlier) => earlier, ["first"]],
  ])("an encrypted message that was %s", (_, edit, accepted) => {
    // libzmq ends the connection by itself only if the error comes within about a millisecond of its previous event.
    test.each([0, 50])("%i ms after the handshake is refused, and the connection is made again", async (pause) => {
      const [receiver, sender] = [await start(kind, A), await start("zmtp", B)];
      const relay = await relayTo(sender.port);
      const [, toReceiver] = await link(receiver, sender, relay.port);
      let earlier;
      relay.editBack = (bytes) => (earlier = bytes);
      // A connection that ends may lose its last messages, so the good one arrives before the bad one is sent.
      for (const text of accepted) toReceiver.send([Buffer.from(text)]);
      await until(() => expect(receiver.texts()).toEqual(accepted));
      await sleep(pause);
      relay.editBack = (bytes) => {
        relay.editBack = (later) => later;
        return edit(bytes, earlier);
      };
      toReceiver.send([Buffer.from("last")]);
      await until(() => expect(sender.ready).toHaveLength(1));
      expect(receiver.texts()).toEqual(accepted);
    });
  });

  test.each([0, 1])("a connection that an oversized frame from side %i has cut off is made again", async (side) => {
    const nodes = [await start(kind), await start(kind)];
    const { send } = (await link(...nodes))[side];
    send([Buffer.alloc(2_000_000)]);
    await until(() => expect(nodes[side].ready).toHaveLength(1));
    send([Buffer.from("again")]);
    await until(() => expect(nodes[1 - side].texts()).toEqual(["again"]));
  });
});
