import {
  BEST_EFFORT_RELIABILITY_QOS,
  MANUAL_BY_TOPIC_LIVELINESS_QOS,
  milliseconds,
  RELIABLE_RELIABILITY_QOS,
} from "dcps";
import { loadTypes } from "dcps/codegen";
import { afterAll, beforeAll, expect, test } from "vitest";
import { CONTROLS, eventually, HOSTILE, observed } from "../../cli/support.js";
import { launchBrowser } from "../../support/browser.js";
import { matchesOf } from "../../support/probes.js";
import { startProgram } from "../../support/programs.js";
import { keepWriting, monitored } from "./support.js";

const IDL = "struct Point { double x; }; struct Item { @key string name; Point at; int64 big; sequence<float> list; };";
const { ItemTypeSupport: type } = await loadTypes({ text: IDL });

let browser;
beforeAll(async () => {
  browser = await launchBrowser();
}, 120_000);
afterAll(() => browser?.close());

/** The test fails if the page throws, breaks its Content-Security-Policy, or asks another server for anything. */
async function open(domain, context) {
  const started = await monitored(domain, context);
  const page = await browser.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error));
  page.on("console", (message) => /Content.Security|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(started.url) || faults.push(request.url()));
  context.onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(started.url);
  return {
    ...started,
    page,
    link: (name) => page.getByRole("link", { name, exact: typeof name === "string" }).first(),
    shows: (region, text) => page.getByRole("region", { name: region }).getByText(text).first().waitFor(),
  };
}

test("an empty domain gets advice, and a mismatch is marked and explained in the words of why", async (context) => {
  const { page, join, dcps, link, shows, ask } = await open(150, context);
  await page.getByText("No participant is in sight on domain 150").waitFor();
  const [boiler, panel] = await Promise.all([join("boiler"), join("panel")]);
  boiler.writer({ qos: { reliability: { kind: BEST_EFFORT_RELIABILITY_QOS } } });
  const reader = panel.reader({ qos: { reliability: { kind: RELIABLE_RELIABILITY_QOS } } });
  await link(/^topic Readings .*, mismatch$/).waitFor();
  const [finding, cause] = await eventually(async () => {
    const { code, stdout } = await dcps(["why"]).ended;
    expect(code).toBe(1);
    return stdout.split("\n");
  });
  for (const line of [finding, cause]) await shows("Mismatches", line.trim());

  await link(/^topic Readings/).press("Enter");
  await eventually(async () =>
    expect((await page.locator(".qos mark").allInnerTexts()).join()).toMatch(/^BEST_EFFORT.*,RELIABLE/),
  );
  await page.goBack();
  await eventually(async () => expect((await ask()).domain.participants).toHaveLength(2));
  await page.reload();
  const placeOfTopic = () =>
    link(/^topic Readings/)
      .locator("circle")
      .getAttribute("cx");
  const place = await placeOfTopic();
  reader.get_subscriber().delete_datareader(reader);
  await link(/^topic Readings .*, ok$/).waitFor();
  expect(await placeOfTopic()).toBe(place);
});

test("a killed writer and a silent one are marked, and one that leaves is not", async (context) => {
  const { page, join, link, shows } = await open(151, context);
  const program = `
    import { DomainParticipantFactory, seconds } from "dcps";
    import { loadTypes } from "dcps/codegen";
    const { ItemTypeSupport } = await loadTypes({ text: ${JSON.stringify(IDL)} });
    const network = { name: "valve", lease_duration: seconds(2) };
    const participant = await DomainParticipantFactory.get_instance().create_participant(151, { network });
    participant.create_publisher().create_datawriter(participant.create_topic("Valves", ItemTypeSupport));`;
  const valve = startProgram(["--input-type=module", "--eval", program]);
  const [plant, visitor] = await Promise.all([join("plant"), join("visitor")]);
  await Promise.all([link(/^topic Valves .*, ok$/).waitFor(), link(/^participant visitor/).waitFor()]);
  valve.child.kill("SIGKILL");
  await visitor.participant.close();
  await Promise.all([link(/^topic Valves .*, lost$/).waitFor(), link(/^participant valve.*, lost$/).waitFor()]);
  await link(/^participant visitor/).waitFor({ state: "detached" });
  await link("Log").click();
  await shows("Events", /^Valves: a writer in valve.* was lost/);
  await shows("Events", /^visitor.* left$/);

  const liveliness = { kind: MANUAL_BY_TOPIC_LIVELINESS_QOS, lease_duration: milliseconds(500) };
  const writer = plant.writer({ topic: "Pulse", type, qos: { liveliness } });
  await link("Pulse").click();
  await shows("Writers, readers", "not alive");
  await shows("Recent events", "missed its liveliness lease");
  keepWriting(writer, () => type.create(), context);
  await shows("Recent events", "is alive again");
  await page.locator(".qos").getByText("not alive").waitFor({ state: "detached" });
});

test("a topic is read only while it is looked at, and its plot moves", async (context) => {
  const { page, join, link, shows, ask } = await open(152, context);
  const writer = (await join()).writer({ topic: "Items", type });
  const sampleAt = (count) => ({ name: "a", at: { x: count }, big: 2n ** 63n - 1n, list: [Number.NaN, 0.1] });
  keepWriting(writer, sampleAt, context);
  await link(/^topic Items/).waitFor();
  expect(matchesOf(writer)).toEqual([]);

  await link("Topics").click();
  await page.getByRole("row", { name: /^Items Item 1 0 [\d.]+\/s [\d.]+ k?B\/s/ }).waitFor();
  await eventually(async () => {
    const [{ rates }] = (await ask()).traffic;
    expect(rates.bytes / rates.samples).toBeCloseTo(type.serialize(sampleAt(0)).length);
  });
  expect(writer.get_publication_matched_status().total_count).toBe(0);
  await page.keyboard.press("/");
  await page.keyboard.type("nothing");
  await page.getByText("No topic fits.").waitFor();
  await page.getByRole("searchbox").fill(" ITEM ");
  await link("Items").click();
  await shows("Type", "sequence<float> list;");
  await shows("Latest samples", /^name: "a", at: \{x: \d+\}, big: 9223372036854775807, list: \[NaN, 0\.1\]$/);

  const picture = () =>
    page
      .getByRole("img", { name: "Plot of at.x" })
      .locator("canvas")
      .evaluate((it) => it.toDataURL());
  const first = await picture();
  await eventually(async () => expect(await picture()).not.toBe(first));
  const plotted = async (member) => (await ask({ topic: "Items", member })).topic.data.plot.series[0].values;
  await eventually(async () => expect(new Set(await plotted("at.x")).size).toBeGreaterThan(3));
  expect(new Set(await plotted("list[0]"))).toEqual(new Set([null]));
  expect(new Set(await plotted("big"))).toEqual(new Set([2 ** 63]));
  await page.getByRole("button", { name: "list[0]" }).click();
  await shows("Plot", "Every value so far is NaN or infinite.");
  await page.getByRole("button", { name: "list[1]" }).click();
  await page.getByRole("img", { name: "Plot of list[1]" }).waitFor();
  await page.getByLabel("Member").fill(" big ");
  await page.keyboard.press("Enter");
  await page.getByRole("img", { name: "Plot of big" }).waitFor();

  await observed(writer);
  await writer.write({ ...sampleAt(0), name: "b" });
  await writer.dispose({ name: "b" });
  await page.getByRole("row", { name: /^name: "b" disposed 1 / }).waitFor();
  for (let index = 0; index < 600; index++) await writer.write({ ...sampleAt(0), name: `more ${index}` });
  await shows("Instances (more than 500)", /other instances, which are not listed .* include them\.$/);
  await link("Log").click();
  await eventually(() => expect(matchesOf(writer)).toEqual([]));
});

test("names and data stay text, and each topic has a link", async (context) => {
  const { page, join, link, shows } = await open(153, context);
  const plant = await join(`<img src=x>${HOSTILE}`);
  const names = ["<img src=x>", "a/b#c?d=100%25, e", HOSTILE];
  for (const topic of names) keepWriting(plant.writer({ topic, type }), () => type.create({ name: topic }), context);
  const checkText = async () => {
    expect(await page.locator("main img").count()).toBe(0);
    expect(await page.locator("body").textContent()).not.toMatch(CONTROLS);
  };
  await link(/^topic <img src=x>/).waitFor();
  await checkText();
  await link("Log").click();
  await link("<img src=x>").waitFor();
  await checkText();
  for (const shown of [names[0], names[1], "\\u009b2J\\u007f"]) {
    await link("Topics").click();
    await page.getByRole("cell").getByRole("link", { name: shown }).click();
    await page.reload();
    await page.getByRole("heading", { name: shown, level: 1 }).waitFor();
    await shows("Latest samples", shown);
    await checkText();
  }
});

test("the page says when the monitor has gone, and reconnects", async (context) => {
  const { page, join, monitor, url, link } = await open(154, context);
  const plant = await join();
  plant.writer();
  await link(/^topic Readings/).waitFor();
  monitor.child.kill("SIGINT");
  expect((await monitor.ended).code).toBe(0);
  await page
    .getByRole("alert")
    .getByText(/does not answer. What you see is from \d\d:/)
    .waitFor();
  plant.writer({ topic: "Later" });
  await monitored(154, context, ["--port", new URL(url).port]);
  await link(/^topic Later/).waitFor();
  expect(await page.getByRole("alert").count()).toBe(0);
});
