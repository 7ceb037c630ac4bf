// Against Cyclone's own benchmark program, unmodified and unconfigured.
import { beforeAll, describe, expect, test } from "vitest";
import { createHost } from "../../support/namespaces.js";
import { buildPeers } from "./build-peers.js";
import { CYCLONE_HOMES, isCyclone, Program, SOURCES, twoHosts, VENDORS } from "./peer.js";

const COUNT = 1_000_000;
const LAYOUTS = {
  "a host with only a loopback": () => {
    const host = createHost();
    return { ours: host, theirs: host, env: {} };
  },
  "two hosts": (context) => {
    const [near, far] = twoHosts(context);
    return { ours: near.host, theirs: far.host, env: { DCPS_INTERFACE: near.address } };
  },
};

beforeAll(buildPeers);

const CASES = VENDORS.filter(isCyclone).flatMap((vendor) => Object.keys(LAYOUTS).map((layout) => [vendor, layout]));

describe.each(CASES)("%s on %s", (vendor, layout) => {
  function start(context, ourRole, theirArguments) {
    const { ours, theirs, env } = LAYOUTS[layout](context);
    return {
      ddsperf: new Program(theirs, [`${CYCLONE_HOMES[vendor]}/bin/ddsperf`, "-D", "120", ...theirArguments]),
      program: new Program(ours, [process.execPath, `${SOURCES}/dcps-perf.js`, ourRole, `${COUNT}`], env),
    };
  }

  test("ddsperf sub counts our million samples, with none lost", async (context) => {
    const { ddsperf, program } = start(context, "pub", ["sub"]);
    await program.awaitEvents("finished", 1, 100_000);
    const totals = () => ddsperf.lines.flatMap((line) => line.match(/size \d+ total \d+ lost \d+/) ?? []).at(-1);
    await ddsperf.until(() => totals()?.includes(`total ${COUNT} `));
    expect(totals()).toBe(`size 32 total ${COUNT} lost 0`);
    expect(await program.exited).toBe(0);
  });

  test("our reader follows ddsperf pub for a million samples without a gap", async (context) => {
    const { program } = start(context, "sub", ["pub", "size", "32"]);
    expect(await program.awaitEvents("finished", 1, 100_000)).toEqual([{ received: COUNT, gaps: 0 }]);
    expect(await program.exited).toBe(0);
  });
});
