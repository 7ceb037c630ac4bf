import * as dds from "dcps";
import { Bus } from "dcps/bus";
import { SimulatedNetwork } from "dcps/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { POLICY_SCHEMAS } from "../../src/qos/policy-schemas.js";
import { loadText, profile, setVariable } from "./load-text.js";
import { refusal } from "./refusal.js";

const DOMAIN = 171;
const factory = dds.TheParticipantFactory;
const [KEY, OTHER_KEY] = ["a1".repeat(32), "B2".repeat(32)];
const SECURE = { DCPS_SECRET_KEY_FILE: "/run/node.key", DCPS_ALLOWED_KEYS: KEY };
const EVERY_VARIABLE = {
  DCPS_NAME: "billing",
  DCPS_INTERFACE: "eth7",
  DCPS_MULTICAST: "false",
  DCPS_MULTICAST_DATA: "false",
  DCPS_PEERS: "tcp://seed:7400",
  DCPS_PORT: "7400",
  DCPS_ADVERTISE: "gateway:17400",
  DCPS_LEASE_DURATION: "3",
  DCPS_TRANSPORT: "udp",
  DCPS_MAX_SAMPLE_BYTES: "1",
  DCPS_SEND_WINDOW_BYTES: "2",
  DCPS_MAX_CACHE_BYTES: "3",
  DCPS_MAX_REASSEMBLY_BYTES: "4",
  DCPS_MAX_PEERS: "5",
  DCPS_MAX_ENDPOINTS: "6",
  ...SECURE,
};

function setVariables(variables) {
  for (const [name, value] of Object.entries(variables)) setVariable(name, value);
}

function networkUnder(variables) {
  setVariables(variables);
  return factory.get_default_participant_qos().network;
}

async function createWith(qos) {
  const participant = await factory.create_participant(DOMAIN, qos);
  onTestFinished(() => participant.close());
  return participant;
}

test("every field of network has a variable", () => {
  const network = networkUnder(EVERY_VARIABLE);
  expect(network).toEqual({
    name: "billing",
    interface: "eth7",
    multicast: false,
    multicast_data: false,
    peers: ["tcp://seed:7400"],
    port: 7400,
    advertise: "gateway:17400",
    lease_duration: dds.seconds(3),
    transport: "udp",
    limits: {
      max_sample_bytes: 1,
      send_window_bytes: 2,
      max_cache_bytes: 3,
      max_reassembly_bytes: 4,
      max_peers: 5,
      max_endpoints: 6,
    },
    security: { secret_key_file: "/run/node.key", allowed_keys: [KEY] },
  });
  expect(Object.keys(network).sort()).toEqual(Object.keys(POLICY_SCHEMAS.network.properties).sort());
});

test.each(["", " \r\n"])("a variable that holds %j is unset", (blank) => {
  const standard = factory.get_default_participant_qos().network;
  expect(networkUnder(Object.fromEntries(Object.keys(EVERY_VARIABLE).map((name) => [name, blank])))).toEqual(standard);
});

test.each([
  ["DCPS_NAME", " Zürich 1\n", { name: "Zürich 1" }],
  ["DCPS_INTERFACE", " eth0 , loopback,", { interface: ["eth0", "loopback"] }],
  ["DCPS_INTERFACE", "Ethernet 2,Wi-Fi", { interface: ["Ethernet 2", "Wi-Fi"] }],
  ["DCPS_INTERFACE", ",", { interface: "loopback" }],
  ["DCPS_PEERS", "a, b:7410 [::1]:7\r\ntcp://c:1\n", { peers: ["a", "b:7410", "[::1]:7", "tcp://c:1"] }],
  ...["TRUE", "1", "Yes", "on\n"].map((text) => ["DCPS_MULTICAST", text, { multicast: true }]),
  ...["False", "0", "NO", " off"].map((text) => ["DCPS_MULTICAST", text, { multicast: false }]),
  ["DCPS_PORT", " 65535\n", { port: 65535 }],
  ["DCPS_TRANSPORT", "UDP\n", { transport: "udp" }],
  ...["90", "90s", "90 S", "90000ms", "1.5m", "1.5 min"].map((text) => [
    "DCPS_LEASE_DURATION",
    text,
    { lease_duration: dds.seconds(90) },
  ]),
  ["DCPS_LEASE_DURATION", ".5", { lease_duration: dds.milliseconds(500) }],
  ["DCPS_LEASE_DURATION", "infinite", { lease_duration: dds.DURATION_INFINITE }],
  ["DCPS_MAX_CACHE_BYTES", "1.5 GiB", { limits: { max_cache_bytes: 1.5 * 2 ** 30 } }],
  ["DCPS_MAX_CACHE_BYTES", "64Mi", { limits: { max_cache_bytes: 64 * 2 ** 20 } }],
  ["DCPS_MAX_CACHE_BYTES", "2kb", { limits: { max_cache_bytes: 2000 } }],
  ["DCPS_ALLOWED_KEYS", `${KEY}\r\n${OTHER_KEY}\r\n`, { security: { allowed_keys: [KEY, OTHER_KEY] } }],
])("%s may be %j", (name, text, expected) => {
  expect(networkUnder({ ...SECURE, [name]: text })).toMatchObject(expected);
});

test.each([
  ["DCPS_NAME", "n".repeat(257), "at most 256"],
  ["DCPS_MULTICAST", "maybe", "true or false"],
  ...["0", "65536", "74.5", "0x10", "7400/tcp", '"7400"'].map((text) => ["DCPS_PORT", text, "from 1 to 65535"]),
  ["DCPS_PORT", "tcp://10.0.0.1:7400", "enableServiceLinks"],
  ["DCPS_ADVERTISE", "a, b", "one host"],
  ["DCPS_TRANSPORT", "tcp", '"zmq", "udp" or "shm"'],
  ...["0", "-1", "10 parsecs", "1,5", "0.0000000001"].map((text) => ["DCPS_LEASE_DURATION", text, "such as 10s"]),
  ...["0", "512M", "lots"].map((text) => ["DCPS_MAX_SAMPLE_BYTES", text, "such as 64MiB"]),
  ["DCPS_MAX_PEERS", "1.5", "whole number"],
  ["DCPS_ALLOWED_KEYS", `${KEY} ${KEY.slice(1)}`, "64 hexadecimal digits"],
  ["DCPS_ALLOWED_KEYS", ",", "Set both"],
  ["DCPS_SECRET_KEY_FILE", "", "Set both"],
])("%s may not be %j", (name, text, remedy) => {
  const message = refusal(dds.RETCODE_BAD_PARAMETER, () => networkUnder({ ...SECURE, [name]: text }));
  expect(message).toContain(name);
  expect(message).toContain(remedy);
});

test.each([
  ["DCPS_SECRET_KEY_FILE", KEY],
  ["DCPS_SECRET_KEY_FILE", `secret_key = dcps_secret_${KEY}`],
  ["DCPS_ALLOWED_KEYS", `dcps_secret_${KEY}`],
])("the error for a secret in %s does not quote it", (name, text) => {
  const message = refusal(dds.RETCODE_BAD_PARAMETER, () => networkUnder({ ...SECURE, [name]: text }));
  expect(message).toContain(name);
  expect(message).not.toContain(KEY.slice(0, 8));
});

describe("a value in code", () => {
  test("wins over its variable, even a wrong one, and leaves the others in force", async () => {
    setVariables({ DCPS_NAME: "billing", DCPS_TRANSPORT: "pigeon", DCPS_MAX_PEERS: "5", DCPS_MAX_ENDPOINTS: "x" });
    const participant = await createWith({ network: { transport: "udp", limits: { max_endpoints: 9 } } });
    participant.set_qos(dds.PARTICIPANT_QOS_DEFAULT);
    const expected = { name: "billing", transport: "udp", limits: { max_peers: 5, max_endpoints: 9 } };
    expect(participant.get_qos().network).toMatchObject(expected);
  });

  test("for another field does not turn security off", async () => {
    setVariables(SECURE);
    await expect(createWith({ network: { name: "n", security: undefined } })).rejects.toThrow("/run/node.key");
    await expect(createWith({ network: { transport: "udp" } })).rejects.toThrow("protects only ZeroMQ");
  });

  test("may be given as the factory's default", () => {
    setVariables({ ...SECURE, DCPS_PORT: "tcp://10.0.0.1:7400", DCPS_ADVERTISE: "gateway" });
    onTestFinished(() => factory.set_default_participant_qos(dds.PARTICIPANT_QOS_DEFAULT));
    factory.set_default_participant_qos({ network: { port: 7401 } });
    const expected = { port: 7401, advertise: "gateway", security: { allowed_keys: [KEY] } };
    expect(factory.get_default_participant_qos().network).toMatchObject(expected);
  });

  test("may be given in a profile", async () => {
    setVariables({ ...SECURE, DCPS_PORT: "wrong", DCPS_NAME: "billing", DCPS_MULTICAST: "wrong" });
    const provider = await loadText(profile("<participant_qos><network><port>7401</port></network></participant_qos>"));
    expect(() => provider.get_participant_qos("P")).toThrow("DCPS_MULTICAST");
    setVariable("DCPS_MULTICAST", "off");
    const expected = { port: 7401, name: "billing", multicast: false, security: { allowed_keys: [KEY] } };
    expect(provider.get_participant_qos("P").network).toMatchObject(expected);
  });
});

describe("a bus node", () => {
  test("takes its name from DCPS_NAME, unless its configuration has one", async () => {
    setVariables({ DCPS_NAME: "radar-2", DCPS_TRANSPORT: "udp" });
    const buses = await Promise.all([{}, { name: "own" }].map((node) => Bus.open({ node, domain: { id: DOMAIN } })));
    await Promise.all(buses.map((bus) => bus.close()));
    expect(buses.map(({ name }) => name)).toEqual(["radar-2", "own"]);
  });

  test("refuses one port for two domains", async () => {
    setVariable("DCPS_PORT", "7400");
    const config = { node: { name: "n" }, domain: [{ id: DOMAIN }, { id: DOMAIN + 1 }] };
    await expect(Bus.open(config)).rejects.toThrow("(or DCPS_PORT) is 7400, but each of the node's 2 domains");
  });
});

test("no variable reaches a simulated network", async () => {
  const network = new SimulatedNetwork();
  const standard = network.factory.get_default_participant_qos();
  setVariables({ ...EVERY_VARIABLE, DCPS_MULTICAST: "wrong" });
  expect((await network.factory.create_participant(0)).get_qos()).toEqual(standard);
  const opening = Bus.open({ node: { name: "n" }, domain: { id: 1 } }, { factory: network.factory });
  await network.run_until(opening);
  expect(network.factory.lookup_participant(1).get_qos().network).toEqual({ ...standard.network, name: "n" });
});
