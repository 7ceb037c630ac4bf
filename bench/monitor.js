// How long the page of `dcps monitor` takes to answer a click in a large domain. It needs Chromium on the PATH.
import { fork, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { BEST_EFFORT_RELIABILITY_QOS, DomainParticipantFactory, RELIABLE_RELIABILITY_QOS } from "dcps";
import { loadTypes } from "dcps/codegen";
import { launchBrowser } from "../test/support/browser.js";

const DOMAIN = 89;
const CLI = fileURLToPath(new URL("../dist/src/cli/main.js", import.meta.url));
const { values } = parseArgs({
  options: {
    participants: { type: "string", default: "100" },
    topics: { type: "string", default: "500" },
    rounds: { type: "string", default: "5" },
    screenshots: { type: "string" },
  },
});
const [participantCount, topicCount] = [Number(values.participants), Number(values.topics)];

/** Each click, and what shows that the page has answered it. */
const CLICKS = {
  "the table": ['nav a[href="#/topics"]', ".topics tbody a"],
  "a topic": [".topics tbody a", ".topic-page h1"],
  "the log": ['nav a[href="#/log"]', ".scrolling .events"],
  "the graph": ['nav a[href="#/graph"]', "svg .participant"],
  "all topics": [".toolbar [type=checkbox]", ".toolbar :checked"],
  "zoom in": ['[aria-label="Zoom in"]', "svg .participant"],
  "a participant": ["aside .list a", '.toolbar a[href="#/graph"]'],
};

/** Runs in a child process. Each topic has a writer at 1 Hz and two readers, and every hundredth has a mismatch. */
async function runDomain() {
  const { ItemTypeSupport } = await loadTypes({ text: "struct Item { @key uint32 id; double value; };" });
  const participants = [];
  for (let index = 0; index < participantCount; index++) {
    const network = { name: `service-${index}` };
    participants.push(await DomainParticipantFactory.get_instance().create_participant(DOMAIN, { network }));
  }
  const quiet = { on_offered_incompatible_qos() {}, on_requested_incompatible_qos() {} };
  const reliable = { reliability: { kind: RELIABLE_RELIABILITY_QOS } };
  const writers = Array.from({ length: topicCount }, (_, index) => {
    const [writing, ...reading] = [0, 1, 2 + (index % 7)].map(
      (step) => participants[(index + step) % participantCount],
    );
    const topicOf = (participant) => participant.create_topic(`area-${index % 20}/signal-${index}`, ItemTypeSupport);
    for (const each of reading) each.create_subscriber(undefined, quiet).create_datareader(topicOf(each), reliable);
    const qos = index % 100 === 0 ? { reliability: { kind: BEST_EFFORT_RELIABILITY_QOS } } : reliable;
    return writing.create_publisher(undefined, quiet).create_datawriter(topicOf(writing), qos);
  });
  setInterval(() => {
    for (const writer of writers) writer.write({ id: 1, value: Math.random() });
  }, 1000);
  process.on("disconnect", () => process.exit()).send("ready");
}

/** Runs in the page. Gives the time from the click until the frame that shows its result has been painted. */
async function timeClick([target, result]) {
  const startedAt = performance.now();
  document.querySelector(target).click();
  do await new Promise(requestAnimationFrame);
  while (!document.querySelector(result) && performance.now() - startedAt < 10_000);
  await new Promise((resolve) => setTimeout(resolve));
  return performance.now() - startedAt;
}

async function measure(page) {
  await page.getByText(`${participantCount} participants and ${topicCount} topics`).waitFor({ timeout: 120_000 });
  await page.locator("svg .participant").first().waitFor();
  await sleep(5000);
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable");
  const threadMs = async () => {
    const { metrics } = await session.send("Performance.getMetrics");
    return 1000 * metrics.find(({ name }) => name === "ThreadTime").value;
  };
  const results = Object.fromEntries(Object.keys(CLICKS).map((name) => [name, { times: [], work: [] }]));
  for (let round = 0; round < Number(values.rounds); round++) {
    for (const [name, click] of Object.entries(CLICKS)) {
      const before = await threadMs();
      results[name].times.push(await page.evaluate(timeClick, click));
      results[name].work.push((await threadMs()) - before);
      await sleep(2000);
      if (values.screenshots) await page.screenshot({ path: `${values.screenshots}/${name}.png` });
    }
  }
  const summarize = (all) => {
    const sorted = all.map(Math.round).sort((a, b) => a - b);
    return `median ${sorted[sorted.length >> 1]} ms, longest ${sorted.at(-1)} ms`;
  };
  for (const [name, { times, work }] of Object.entries(results))
    console.log(`${name}: ${summarize(times)}. CPU of the page's main thread: ${summarize(work)}.`);
}

if (process.send) await runDomain();
else {
  const browser = await launchBrowser();
  const domain = fork(fileURLToPath(import.meta.url), process.argv.slice(2));
  const monitor = spawn(process.execPath, [CLI, "monitor", "--domain", DOMAIN, "--port", 0], { stdio: [0, "pipe", 2] });
  try {
    const [[url]] = await Promise.all([once(createInterface(monitor.stdout), "line"), once(domain, "message")]);
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    await page.goto(url);
    await measure(page);
  } finally {
    domain.kill();
    monitor.kill();
    await browser.close();
  }
}
