// node few-descriptors.js FEATURE
// Uses a feature that loads code on first use: with no file descriptor free, then with one, and so on until it works.
import { closeSync, openSync } from "node:fs";
import { devNull } from "node:os";
import { QosProvider } from "dcps";
import { loadTypes } from "dcps/codegen";
import { SimulatedNetwork } from "dcps/testing";

const MAX_FREE = 40;
const { TTypeSupport } = await loadTypes({ text: "struct T { long n; };" });
const { factory } = new SimulatedNetwork();
const participant = await factory.create_participant(0);
const topic = participant.create_topic("T", TTypeSupport);

const FEATURES = {
  xml: () => QosProvider.load(new URL("../../qos/fixtures/profiles.xml", import.meta.url)),
  json: () => QosProvider.load(new URL("../../qos/fixtures/profiles.json", import.meta.url)),
  filter: () => participant.create_contentfilteredtopic("Some", topic, "n > 1", []),
  from_json: () => TTypeSupport.from_json({ n: 1 }),
};

const outcomes = new Set();
for (let free = 0; free <= MAX_FREE && !outcomes.has("works"); free++) {
  const taken = [];
  try {
    while (taken.length < 1000) taken.push(openSync(devNull));
  } catch {
    for (const descriptor of taken.splice(0, free)) closeSync(descriptor);
  }
  try {
    await FEATURES[process.argv[2]]();
    outcomes.add("works");
  } catch (error) {
    outcomes.add(error.message.split(":")[0]);
  }
  for (const descriptor of taken) closeSync(descriptor);
}
console.log([...outcomes].join("\n"));
