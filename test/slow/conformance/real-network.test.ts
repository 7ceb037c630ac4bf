import { test } from "vitest";
import { expectAllToPass } from "../../conformance/run-cli.js";

test.each([
  ["real", "zmq"],
  ["real", "udp"],
  ["real", "shm"],
  ["simulated", "udp"],
])("every case passes on the %s network over %s, and the process ends unaided", expectAllToPass);
