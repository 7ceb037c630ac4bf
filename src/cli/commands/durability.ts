import { type Command, InvalidArgumentError } from "commander";
import { addDomainOptions, type DomainFlags } from "../domain-options.js";
import { notBlank } from "../option-values.js";
import { untilStopped, withParticipant } from "../with-participant.js";

interface Flags extends DomainFlags {
  readonly dir?: string;
  readonly maxMemory?: number;
}

const MIB = 1024 * 1024;

function parseMebibytes(text: string): number {
  if (/^\s*[1-9]\d{0,6}\s*$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number of MiB, such as 2048.");
}

async function run(flags: Flags): Promise<void> {
  const { DurabilityService } = await import("../../durability/index.js");
  const limits = { max_cache_bytes: flags.maxMemory && flags.maxMemory * MIB };
  await withParticipant(
    flags,
    "dcps durability",
    async (participant, stop) => {
      await DurabilityService.start(participant, { directory: flags.dir });
      const failure = new Promise<never>((_, reject) => participant.on("error", reject));
      const persistent = flags.dir ? `PERSISTENT data in ${flags.dir}` : "no PERSISTENT data, as there is no --dir";
      console.error(`Serving domain ${participant.get_domain_id()}: TRANSIENT data in memory, and ${persistent}.`);
      await Promise.race([untilStopped(stop), failure]);
    },
    { limits, isService: true },
  );
}

export function configure(command: Command): void {
  command
    .option("--dir <directory>", "where to store PERSISTENT data; without it, only TRANSIENT is kept", notBlank)
    .option(
      "--max-memory <MiB>",
      "how much data to hold in memory (default: DCPS_MAX_CACHE_BYTES, else 1024)",
      parseMebibytes,
    );
  addDomainOptions(command, { mayJoinRos: false })
    .addHelpText("after", "\nIt runs until Ctrl-C or SIGTERM.\n\nExample:\n  dcps durability --dir /var/lib/dcps")
    .action(run);
}
