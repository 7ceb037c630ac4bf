// Makes and matches so many pairs of participants, while a child process sends this one signals.
import { fork } from "node:child_process";
import { once } from "node:events";
import { seconds, TheParticipantFactory } from "dcps";
import { loadTypes } from "dcps/codegen";

const DOMAIN = 98;
const STORM_MS = 100_000;
const SIGNAL_PERIOD_MS = 0.05;

function signalParent() {
  const parent = process.ppid;
  const end = performance.now() + STORM_MS;
  while (performance.now() < end && process.ppid === parent) {
    process.kill(parent, "SIGWINCH");
    for (const next = performance.now() + SIGNAL_PERIOD_MS; performance.now() < next; );
  }
}

async function matchPairs(count) {
  const { ItemTypeSupport } = await loadTypes({ text: "struct Item { long id; };" });
  const counts = { matches: 0, signals: 0 };
  process.on("SIGWINCH", () => counts.signals++);
  const storm = fork(new URL(import.meta.url), { stdio: "ignore" });
  await once(process, "SIGWINCH");
  for (; counts.matches < count; counts.matches++) {
    const [a, b] = await Promise.all([0, 1].map(() => TheParticipantFactory.create_participant(DOMAIN)));
    b.create_subscriber().create_datareader(b.create_topic("Items", ItemTypeSupport));
    const writer = a.create_publisher().create_datawriter(a.create_topic("Items", ItemTypeSupport));
    await writer.wait_for_matched(1, seconds(10));
    await Promise.all([a.close(), b.close()]);
  }
  storm.kill();
  console.log(JSON.stringify(counts));
}

if (process.send) signalParent();
else await matchPairs(Number(process.argv[2]));
