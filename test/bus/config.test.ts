import { seconds } from "dcps";
import { describe, expect, test } from "vitest";
import { loadSettings } from "../../src/bus/config.js";
import { SAVED_FORMS, scratchFile } from "../qos/scratch-files.js";

const XML = `<?xml version="1.0"?>
<sdds>
  <node name="Zürich 1" peers="a b:7410" multicast="False" lease_duration="2 s"><limits max_peers="9"/></node>
  <domain id="0">
    <publisher><topic name="tracks" reliable="true" priority=" 5 "/><topic name="42" reliable="0"/></publisher>
    <subscriber/>
  </domain>
  <domain id="7"><subscriber><topic name="commands"/></subscriber></domain>
</sdds>`;
const CONFIG = {
  node: {
    name: "Zürich 1",
    peers: ["a", "b:7410"],
    multicast: false,
    lease_duration: seconds(2),
    limits: { max_peers: 9 },
  },
  domain: [
    {
      id: 0,
      publisher: {
        topic: [
          { name: "tracks", priority: 5 },
          { name: "42", reliable: false },
        ],
      },
    },
    { id: 7, subscriber: { topic: { name: "commands" } } },
  ],
};
const SETTINGS = {
  network: CONFIG.node,
  domains: [
    {
      id: 0,
      publishes: [
        { name: "tracks", reliable: true, priority: 5 },
        { name: "42", reliable: false, priority: 0 },
      ],
      subscribes: [],
    },
    { id: 7, publishes: [], subscribes: [{ name: "commands", reliable: true, priority: 0 }] },
  ],
};

describe.each([
  ["node.xml", XML],
  ["node.json", JSON.stringify(CONFIG, null, 2)],
  ["wrapped.json", JSON.stringify({ sdds: CONFIG }, null, 2)],
])("%s", (name, text) => {
  test.each(Object.entries({ "plain text": String, ...SAVED_FORMS }))("gives the settings, as %s", async (_, save) => {
    expect(await loadSettings(scratchFile(name, save(text)))).toMatchObject(SETTINGS);
  });
});

test("an object is read like a file", async () => {
  expect(await loadSettings(CONFIG)).toMatchObject(SETTINGS);
  await expect(loadSettings({ ...CONFIG, domain: [] })).rejects.toThrow("Give one or more domains");
});

test.each([
  ['reliable="0"', 'reliable="maybe"', ':5: domain[0].publisher[0].topic[1].reliable is "maybe". Give true or false.'],
  [
    'priority=" 5 "',
    '\npriorty="5"',
    ':6: domain[0].publisher[0].topic[0] has no field "priorty". Did you mean "priority"?',
  ],
  ['id="7"', 'id="233"', ":8: domain[1].id is 233. Give a whole number from 0 to 232."],
  ['id="7"', 'id="0"', ":8: domain 0 is given twice"],
  ['name="42"', 'name="tracks"', ':5: the publisher has the topic "tracks" twice'],
  ['name="42"', 'name="sdds/nodes"', ':5: the bus keeps "sdds/nodes" for itself'],
  ['name="Zürich 1"', "", ":3: node.name is missing"],
  ['multicast="False"', 'transport="tcp"', ':3: node.transport is "tcp". Give one of zmq, udp, shm.'],
  ['"2 s"', '"2"', ':3: node.lease_duration is "2". Give a duration'],
  ["<limits", "<security", ":3: node.security has no field"],
  ["<subscriber/>", "subscriber", ':4: domain[0] has the stray text "subscriber"'],
])("%s changed to %j is refused", async (right, wrong, message) => {
  await expect(loadSettings(scratchFile("node.xml", XML.replace(right, wrong)))).rejects.toThrow(`node.xml${message}`);
});
