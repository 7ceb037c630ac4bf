// Core NATS drops a slow subscriber, so the subscriber reports its progress and the publisher keeps within a window.
import { EventEmitter, once } from "node:events";
import { connect } from "@nats-io/transport-node";
import { makeRequests, options, ready, role, roundTripMeter, throughputMeter } from "./meters.js";

const WINDOW_BYTES = 4 * 1024 * 1024;
const BYTES_PER_MESSAGE = 24;
const window = Math.max(4, Math.floor(WINDOW_BYTES / (options.size + BYTES_PER_MESSAGE)));
const quarter = window >> 2;
// Without that option, the client would capture a stack for each request.
const connection = await connect({ servers: `127.0.0.1:${options.port}`, noAsyncTraces: true });
const on = (subject, handle) => connection.subscribe(subject, { callback: (_error, { data }) => handle(data) });
const numberIn = (data) => data[0] | (data[1] << 8) | (data[2] << 16) | (data[3] << 24);
const payload = Buffer.alloc(options.size, 1);

async function publishForEver() {
  let confirmed = 0;
  const progress = new EventEmitter();
  on("progress", (data) => {
    confirmed = numberIn(data);
    progress.emit("moved");
  });
  for (let seq = 0; ; seq++) {
    if (seq - confirmed > window) await once(progress, "moved");
    else if (seq % quarter === 1) await connection.flush();
    // The client keeps a reference to what it is given, so each sample needs its own bytes.
    const sample = Buffer.from(payload);
    sample.writeUInt32LE(seq);
    connection.publish("data", sample);
  }
}

async function request(seq) {
  const sample = Buffer.from(payload);
  sample.writeUInt32LE(seq);
  return numberIn((await connection.request("echo", sample, { timeout: 10_000 })).data);
}

if (role === "sub") {
  const count = throughputMeter();
  on("data", (data) => {
    count(numberIn(data));
    if (numberIn(data) % quarter === 0) connection.publish("progress", data.subarray(0, 4));
  });
}
if (role === "pong") on("ping", (data) => connection.publish("pong", data));
if (role === "ping")
  on(
    "pong",
    roundTripMeter(() => connection.publish("ping", payload)),
  );
if (role === "replier") connection.subscribe("echo", { callback: (_error, message) => message.respond(message.data) });
await connection.flush();
ready();
if (role === "requester") await makeRequests(request);
if (role === "pub") await publishForEver();
