import { expect, test } from "vitest";
import { cases } from "../../../conformance/cases/index.ts";
import { conformance } from "../../conformance/run-cli.js";

test.each([
  ["real", "zmq"],
  ["real", "udp"],
  ["simulated", "udp"],
])("every case passes on the %s network over %s, and the process ends unaided", (network, transport) => {
  const { status, stdout, stderr } = conformance(["--network", network, "--transport", transport, "--json"]);
  expect(stdout, stderr).not.toBe("");
  const report = JSON.parse(stdout);
  expect(report.cases.filter(({ passed }) => !passed)).toEqual([]);
  expect(report).toMatchObject({ network, transport, passed: cases.length });
  expect(status).toBe(0);
});
