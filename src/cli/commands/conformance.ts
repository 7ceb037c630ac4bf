import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import { cases } from "../../../conformance/cases/index.js";
import { caseName, createReport, formatJunit, formatText } from "../../../conformance/report.js";
import { DOMAIN_COUNT, type Result, runCases, type Settings } from "../../../conformance/runner.js";
import { selectCases } from "../../../conformance/select-cases.js";
import { LAST_DOMAIN_ID } from "../../transport/ports.js";
import { EXIT_FAILURE } from "../command-failure.js";

interface Flags extends Settings {
  readonly filter?: string[];
  readonly json?: boolean;
  readonly junit?: string;
}

/** Where the output is no terminal, progress is printed after this many cases. */
const CASES_PER_LINE = 50;

function parseDomain(text: string): number {
  const last = LAST_DOMAIN_ID + 1 - DOMAIN_COUNT;
  if (/^\d+$/.test(text) && Number(text) <= last) return Number(text);
  throw new InvalidArgumentError(`Give 0 to ${last}: the run also uses the next ${DOMAIN_COUNT - 1} domains.`);
}

function addFilter(names: string, earlier: string[] = []): string[] {
  const { chosen, unknown } = selectCases(cases, [names]);
  if (chosen.length > 0 && unknown.length === 0) return [...earlier, names];
  const subjects = [...new Set(cases.map(({ subject }) => subject))].join(", ");
  throw new InvalidArgumentError(
    `No case is called ${JSON.stringify(unknown[0] ?? "")}. Give a rule (DEAD-1), a family (DEAD), or one of: ${subjects}.`,
  );
}

export function configure(command: Command): void {
  const network = new Option("--network <kind>", "real uses sockets on the loopback interface");
  const transport = new Option("--transport <kind>", "what carries reliable data");
  command
    .addOption(network.choices(["simulated", "real"]).default("simulated"))
    .addOption(transport.choices(["zmq", "udp", "shm"]).default("zmq"))
    .option("--filter <names>", "rules, families of rules or policies, separated by commas", addFilter)
    .option("--domain <id>", `the first of the ${DOMAIN_COUNT} domains that the run uses`, parseDomain, 100)
    .option("--json", "print the report as JSON")
    .option("--junit <file>", "also write the report as JUnit XML")
    .addHelpText("after", "\nExample:\n  dcps conformance --network real --filter deadline,OWN-3 --junit report.xml")
    .action(run);
}

async function run({ filter, json, junit, ...settings }: Flags): Promise<void> {
  if (junit !== undefined) {
    // Emptying the file now reveals a path that cannot be written, and keeps an earlier report from passing for this
    // one.
    mkdirSync(dirname(junit), { recursive: true });
    writeFileSync(junit, "");
  }
  // The cases deliberately make the mistakes that the library warns of.
  process.removeAllListeners("warning");
  const chosen = filter ? selectCases(cases, filter).chosen : cases;
  const start = performance.now();
  const results = await runCases(chosen, settings, progressPrinter(chosen.length));
  const report = createReport(settings, results, (performance.now() - start) / 1000);
  if (report.failed > 0) process.exitCode = EXIT_FAILURE;
  if (junit !== undefined) writeFileSync(junit, formatJunit(report));
  process.stdout.write(json ? `${JSON.stringify(report, undefined, 2)}\n` : formatText(report));
}

function progressPrinter(total: number): (result: Result) => void {
  const { stderr } = process;
  let done = 0;
  return (result) => {
    done++;
    if (stderr.isTTY) stderr.write("\r\u001b[K");
    if (!result.passed) stderr.write(`FAILED ${caseName(result)}\n`);
    if (stderr.isTTY && done < total) stderr.write(`${done} of ${total} cases`);
    else if (done % CASES_PER_LINE === 0 || done === total) stderr.write(`${done} of ${total} cases\n`);
  };
}
