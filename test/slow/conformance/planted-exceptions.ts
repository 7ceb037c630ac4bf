import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseXml } from "@rgrove/parse-xml";
import { expect, onTestFinished } from "vitest";
import { conformance } from "../../conformance/run-cli.js";

const file = new URL("../../../dist/conformance/cases/reading.js", import.meta.url);
const THROW = '{ throw new RangeError("planted"); }';

/** Each is the body of a case, in which `writer` has matched `reader`. */
export const PLACES = {
  "the receive path": `
    const { history } = reader.impl;
    history.add = () => ${THROW};
    await writer.write({ id: "a", value: 1, label: "" });
    await t.until(() => reader.take().length > 0);`,
  "a timer, while the case awaits what never comes": `
    const { reactor } = t.receiver.context;
    reactor.clock.setAlarm(reactor.clock.now() + 5, () => ${THROW}, true);
    await new Promise(() => {});`,
  "a callback of Node's": `
    setImmediate(() => ${THROW});
    await t.quiet();`,
  "a promise that nothing awaits": `Promise.resolve().then(() => ${THROW});`,
};

/** Runs the READ cases, with `body` in place of the first. */
export function runWith(body, args) {
  const folder = mkdtempSync(join(tmpdir(), "dcps-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const junit = join(folder, "junit.xml");
  const preload = `
    import { reading } from "${file}";
    reading[0].title = "the faulty case";
    reading[0].run = async (t) => { const { writer, reader } = await t.pair(); ${body} };`;
  const { status, stdout } = conformance(["--filter", "READ-1,READ-2,READ-4", "--junit", junit, ...args], preload);
  return { status, stdout, junit: parseXml(readFileSync(junit, "utf8")).root.attributes };
}

export function expectToFailAlone(body, network, transport = "zmq") {
  const { status, stdout, junit } = runWith(body, ["--json", "--network", network, "--transport", transport]);
  const { cases } = JSON.parse(stdout);
  expect(cases.filter(({ passed }) => !passed)).toMatchObject([
    { title: "the faulty case", failure: "RangeError: planted" },
  ]);
  expect(cases.length).toBeGreaterThan(2);
  expect(junit).toMatchObject({ tests: `${cases.length}`, failures: "1" });
  expect(status).toBe(1);
}
