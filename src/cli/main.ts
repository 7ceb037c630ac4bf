#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { EXIT_FAILURE, EXIT_USAGE, isExpectedError } from "./command-failure.js";

interface CommandEntry {
  readonly summary: string;
  /** Only the command that is run gets loaded. Its `configure` adds the arguments, options, example and action. */
  readonly load: () => Promise<{ configure(command: Command): void }>;
}

const COMMANDS: Readonly<Record<string, CommandEntry>> = {
  gen: { summary: "Compile IDL to TypeScript or JavaScript", load: () => import("./commands/gen.js") },
  check: {
    summary: "Tell whether a change of IDL, or a pair of QoS profiles, is compatible",
    load: () => import("./commands/check.js"),
  },
  conformance: {
    summary: "Check this installation against the rules of DDS",
    load: () => import("./commands/conformance.js"),
  },
  durability: {
    summary: "Keep TRANSIENT and PERSISTENT data for late readers",
    load: () => import("./commands/durability.js"),
  },
  ls: { summary: "List a domain's participants, topics, writers and readers", load: () => import("./commands/ls.js") },
  why: { summary: "Explain why writers and readers do not match", load: () => import("./commands/why.js") },
  monitor: { summary: "Serve a live view of a domain to a browser", load: () => import("./commands/monitor.js") },
  typeof: { summary: "Print a topic's type as IDL", load: () => import("./commands/typeof.js") },
  echo: { summary: "Print a topic's samples as JSON Lines", load: () => import("./commands/echo.js") },
  pub: { summary: "Publish samples given as JSON", load: () => import("./commands/pub.js") },
  record: { summary: "Record topics to an MCAP file", load: () => import("./commands/record.js") },
  replay: { summary: "Publish a recording again, at its pace", load: () => import("./commands/replay.js") },
  perf: {
    summary: "Measure throughput and round trips between two processes",
    load: () => import("./commands/perf.js"),
  },
  keygen: { summary: "Make a key for network.security", load: () => import("./commands/keygen.js") },
};

async function run(args: readonly string[]): Promise<void> {
  const { version } = require("../../package.json");
  const program = new Command("dcps")
    .description("DDS for Node.js")
    .version(version)
    .exitOverride()
    .showHelpAfterError("Add --help for usage.")
    .addHelpText("after", "\nExample:\n  dcps gen plant.idl --out generated");
  const [first, second] = args.filter((argument) => !argument.startsWith("-"));
  for (const [name, { summary, load }] of Object.entries(COMMANDS)) {
    const command = program.command(name).summary(summary).description(summary);
    if (name === (first === "help" ? second : first)) (await load()).configure(command);
  }
  await program.parseAsync(args, { from: "user" });
}

// EPIPE means that the reader of the output has gone, as `head` does once it has enough. That is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") {
    console.error(`dcps: cannot write the output: ${error.message}`);
    process.exitCode = EXIT_FAILURE;
  }
  // A command that has joined a domain listens for this event too, and closes its participant before it ends.
  if (process.stdout.listenerCount("error") === 1) process.exit();
});
// If standard error is closed, the exit code still tells the outcome.
process.stderr.on("error", () => {});

run(process.argv.slice(2)).catch(async (error) => {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : EXIT_USAGE;
  else if (isExpectedError(error)) {
    const { printable } = await import("../../codegen/diagnostics.js");
    console.error(`dcps: ${error.message.split("\n").map(printable).join("\n")}`);
    process.exitCode = EXIT_FAILURE;
  } else throw error;
});
