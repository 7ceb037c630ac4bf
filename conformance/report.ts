import type { Result, Settings } from "./runner.js";

export interface Report extends Omit<Settings, "domain"> {
  readonly passed: number;
  readonly failed: number;
  readonly seconds: number;
  readonly cases: readonly Result[];
}

export function createReport({ network, transport }: Settings, cases: readonly Result[], seconds: number): Report {
  const failed = countFailed(cases);
  return { network, transport, passed: cases.length - failed, failed, seconds: Number(seconds.toFixed(3)), cases };
}

export function caseName({ rules, title }: Pick<Result, "rules" | "title">): string {
  return `${rules.join(" ")}: ${title}`;
}

/** A row for each subject, then every failure, then the verdict. */
export function formatText({ cases, network, transport, passed, seconds }: Report): string {
  const row = (label: string, results: readonly Result[]) => [
    label,
    countRules(results),
    results.filter(({ basis }) => basis === "standard").length,
    results.filter(({ basis }) => basis === "choice").length,
    results.length - countFailed(results),
    countFailed(results),
  ];
  const rows = [
    ["Policy or subject", "Rules", "Standard", "Our choice", "Passed", "Failed"],
    ...bySubject(cases).map(([subject, results]) => row(subject, results)),
    row("Total", cases),
  ];
  const table = rows.map(
    ([label, ...counts]) => `${label}`.padEnd(22) + counts.map((it) => `${it}`.padStart(12)).join(""),
  );
  const failures = cases
    .filter((result) => !result.passed)
    .map((result) => `FAILED ${caseName(result)} (${result.basis})\n${result.failure?.replace(/^/gm, "  ")}`);
  const verdict = `${passed} of ${cases.length} cases passed on the ${network} network over ${transport}`;
  return `${[table.join("\n"), ...failures, `${verdict}, in ${seconds.toFixed(1)} s.`].join("\n\n")}\n`;
}

export function formatJunit({ cases, network, transport, failed, seconds }: Report): string {
  const suites = bySubject(cases).flatMap(([subject, results]) => [
    `  <testsuite name="${subject}" tests="${results.length}" failures="${countFailed(results)}">`,
    ...results.flatMap(junitCase),
    "  </testsuite>",
  ]);
  const name = `dcps conformance (${network}, ${transport})`;
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites name="${name}" tests="${cases.length}" failures="${failed}" time="${seconds}">`,
    ...suites,
    "</testsuites>\n",
  ].join("\n");
}

function junitCase(result: Result): string[] {
  const { subject, basis, milliseconds, failure } = result;
  const name = escapeXml(`${caseName(result)} (${basis})`);
  const start = `    <testcase classname="${subject}" name="${name}" time="${milliseconds / 1000}"`;
  if (failure === undefined) return [`${start}/>`];
  const text = escapeXml(failure);
  return [`${start}>`, `      <failure message="${text.split("\n")[0]}">${text}</failure>`, "    </testcase>"];
}

/** XML 1.0 has no way to write most control characters, so they are replaced. */
function escapeXml(text: string): string {
  return text
    .replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(/[^\t\n -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu, "\ufffd");
}

function bySubject(results: readonly Result[]): [string, Result[]][] {
  const subjects = new Set(results.map(({ subject }) => subject));
  return [...subjects].map((subject) => [subject, results.filter((result) => result.subject === subject)]);
}

function countFailed(results: readonly Result[]): number {
  return results.filter(({ passed }) => !passed).length;
}

function countRules(results: readonly Result[]): number {
  return new Set(results.flatMap(({ rules }) => rules)).size;
}
