import { expect } from "vitest";
import { eventually, onDomain } from "../../cli/support.js";

/** A domain with a monitor on it. `ask` makes a query as the page does. */
export async function monitored(domain, context, args = ["--port", 0]) {
  const { dcps, join } = onDomain(domain, context);
  const monitor = dcps(["monitor", ...args]);
  await eventually(() => expect(monitor.lines, monitor.stderr).toHaveLength(1));
  const [url] = monitor.lines;
  const ask = async (query = {}) => (await fetch(`${url}state?${new URLSearchParams(query)}`)).json();
  return { dcps, join, monitor, url, ask };
}

/** Writes what `sampleAt` gives for 0, 1, 2 and so on, until the test ends. */
export function keepWriting(writer, sampleAt, { onTestFinished }) {
  let count = 0;
  const timer = setInterval(() => writer.write(sampleAt(count++)), 50);
  onTestFinished(() => clearInterval(timer));
}
