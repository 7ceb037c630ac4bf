import { spawn } from "node:child_process";
import { expect, test } from "vitest";
import { IS_POSIX, ROOT, startProgram } from "../../support/programs.js";

const WITH_LOW_LIMIT = {
  spawn: (program, args, options) => spawn("sh", ["-c", 'ulimit -n 128 && exec "$@"', "sh", program, ...args], options),
};

test.runIf(IS_POSIX).each(["xml", "json", "filter", "from_json"])(
  "a feature that loads on first use reports a shortage of descriptors, and works once it is over: %s",
  async (feature) => {
    const { ended } = startProgram([`${ROOT}test/slow/base/few-descriptors.js`, feature], { host: WITH_LOW_LIMIT });
    expect(await ended).toEqual({ code: 0, lines: ["OUT_OF_RESOURCES", "works"], errors: "" });
  },
);
