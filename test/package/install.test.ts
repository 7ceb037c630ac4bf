// Installs the package as a user would, outside the checkout, and runs the README's first example with it.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, inject, onTestFinished, test } from "vitest";
import { fencedBlocks } from "../support/markdown.js";
import { ROOT, startProgram } from "../support/programs.js";

const { devDependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const TYPESCRIPT = `typescript@${devDependencies.typescript}`;
const NODE_TYPES = `@types/node@${devDependencies["@types/node"]}`;
const STRICT = ["--strict", "--erasableSyntaxOnly", "--module", "nodenext", "--target", "es2023", "--declaration"];

const SOURCES = {
  "a tarball": () => inject("tarball"),
  "a git URL": () => `git+${pathToFileURL(ROOT)}`,
};

const TYPED_PROGRAM = `
import { DomainParticipantFactory, type DataReader, type Entity, WaitSet } from "dcps";
import { Plant } from "./typed/plant.js";

const participant = await DomainParticipantFactory.get_instance().create_participant(0);
export const topic = participant.create_topic("Readings", Plant.ReadingTypeSupport);
const writer = participant.create_publisher().create_datawriter(topic);
const reader: DataReader<Plant.Reading, { sensor: string }> = participant.create_subscriber().create_datareader(topic, {}, {
  on_data_available(self) {
    for (const sample of self.take()) console.log(sample.data ? sample.data.celsius.toFixed() : sample.key.sensor.length);
  },
});
const entity: Entity = reader.on("sample_lost", (_, status) => status.total_count.toFixed());
new WaitSet().attach_condition(entity.get_statuscondition());
await writer.dispose({ sensor: "boiler" });
await writer.write({ sensor: "boiler", celsius: 81.5 });
`;

/** The NATS client is an optional peer dependency, which npm does not install. */
const DELIVERY_PROGRAM = `
import { TheParticipantFactory } from "dcps";
import { createConsumer, createProducer } from "dcps/delivery";
import { Plant } from "./generated/plant.js";

const participant = await TheParticipantFactory.create_participant(0);
const topic = participant.create_topic("Readings", Plant.ReadingTypeSupport);
await createConsumer(topic, {}, ({ sensor }) => console.log(sensor));
const producer = await createProducer(topic);
await producer.send({ sensor: "boiler", celsius: 81.5 });
await producer.flush();
await createProducer(topic, { broker: "nats://127.0.0.1:4222" }).catch(({ message }) => console.log(message));
await participant.close();
`;

/** So is the OpenTelemetry API. The diagnostics channels work without it. */
const TELEMETRY_PROGRAM = `
import { subscribe } from "node:diagnostics_channel";
import { instrument } from "dcps/telemetry";
import { SimulatedNetwork } from "dcps/testing";

subscribe("dcps:participant", ({ event }) => event === "discovered" && console.log(event));
const network = new SimulatedNetwork();
const [participant] = [await network.factory.create_participant(0), await network.factory.create_participant(0)];
await network.run_for({ sec: 1, nanosec: 0 });
try {
  console.log(typeof instrument(participant));
} catch ({ message }) {
  console.log(message);
}
`;

test.each(Object.keys(SOURCES))("installed from %s, it generates, type-checks and runs", async (source) => {
  const cwd = mkdtempSync(join(tmpdir(), "dcps-user-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const run = (...command) => execFileSync(command[0], command.slice(1), { cwd, encoding: "utf8" });
  writeFileSync(join(cwd, "package.json"), '{ "type": "module" }');
  run("npm", "install", "--no-audit", "--no-fund", SOURCES[source](), TYPESCRIPT, NODE_TYPES);
  for (const { file, text } of fencedBlocks(join(ROOT, "README.md"))) if (file) writeFileSync(join(cwd, file), text);

  run("npx", "dcps", "gen", "plant.idl", "--out", "typed");
  const typeErrors = (program) => {
    writeFileSync(join(cwd, "program.ts"), program);
    return spawnSync("npx", ["tsc", "--noEmit", ...STRICT, "program.ts"], { cwd, encoding: "utf8" }).stdout;
  };
  expect(typeErrors(TYPED_PROGRAM)).toBe("");
  expect(typeErrors(TYPED_PROGRAM.replace("celsius: 81.5", "celcius: 81.5"))).toMatch(/program\.ts.*celcius/);

  run("npx", "dcps", "gen", "plant.idl", "--out", "generated", "--target", "js");
  writeFileSync(join(cwd, "both.sh"), '"$1" monitor.js & "$1" sensor.js && wait $!');
  const host = { spawn: (node, _, options) => spawn(join(ROOT, "scripts/isolated"), ["sh", "both.sh", node], options) };
  expect(await startProgram([], { host, cwd }).ended).toEqual({ code: 0, lines: ["boiler 81.5"], errors: "" });
  writeFileSync(join(cwd, "delivery.js"), DELIVERY_PROGRAM);
  expect(run(join(ROOT, "scripts/isolated"), process.execPath, "delivery.js")).toMatch(
    /^boiler\n.*npm install @nats-io\/transport-node @nats-io\/jetstream\n$/,
  );
  writeFileSync(join(cwd, "telemetry.js"), TELEMETRY_PROGRAM);
  const runTelemetry = () => run(join(ROOT, "scripts/isolated"), process.execPath, "telemetry.js");
  expect(runTelemetry()).toMatch(/^discovered\ndiscovered\n.*npm install @opentelemetry\/api\n$/);
  run("npm", "install", "--no-audit", "--no-fund", "@opentelemetry/api");
  expect(runTelemetry()).toBe("discovered\ndiscovered\nfunction\n");
  expect(run("npx", "dcps", "conformance", "--filter", "MATCH-8")).toMatch(/passed/);
});
