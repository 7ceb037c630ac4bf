import { type Command, InvalidArgumentError, Option } from "commander";
import {
  type DataWriterQos,
  DURATION_INFINITE,
  type Duration_t,
  type PartialQos,
  type PublisherQos,
  seconds,
} from "../../../index.js";
import { DURABILITY_KINDS, OWNERSHIP_KINDS, RELIABILITY_KINDS } from "../../../qos/policies.js";
import { shortKindName } from "../../../qos/short-kind-name.js";
import { CommandFailure } from "../../command-failure.js";
import { notBlank, parseSeconds, repeated } from "../../option-values.js";
import { MAX_STRENGTH } from "./ownership.js";

/** What `addQosOptions` adds to a command's flags. */
export interface QosFlags {
  readonly qos?: string;
  readonly profile?: string;
  readonly partition?: string[];
  readonly durability?: DataWriterQos["durability"]["kind"];
  readonly reliability?: DataWriterQos["reliability"]["kind"];
  readonly ownership?: DataWriterQos["ownership"]["kind"];
  readonly strength?: number;
  readonly lifespan?: Duration_t;
}

/** Only the fields that the user has set. */
export interface GivenQos {
  readonly group: PartialQos<PublisherQos>;
  readonly endpoint: PartialQos<DataWriterQos>;
}

/** A profile may have QoS for certain topics, and is loaded before the topic's name in DDS is known. */
type QosForTopic = (topic: string) => GivenQos;

function kindOption(name: string, kinds: readonly string[]): Option {
  const words = kinds.map((kind) => shortKindName(kind).toLowerCase());
  return new Option(`--${name} <kind>`, words.join(", ")).argParser((text) => {
    const kind = kinds[words.indexOf(shortKindName(text.trim().toUpperCase().replaceAll("-", "_")).toLowerCase())];
    if (kind === undefined) throw new InvalidArgumentError(`Give one of ${words.join(", ")}.`);
    return kind;
  });
}

function parseStrength(text: string): number {
  if (/^\s*-?\d+\s*$/.test(text) && Number(text) === (Number(text) | 0)) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from ${-MAX_STRENGTH - 1} to ${MAX_STRENGTH}.`);
}

function parseLifespan(text: string): Duration_t {
  if (text.trim().toLowerCase() === "infinite") return DURATION_INFINITE;
  if (Number(text) > 0) return seconds(parseSeconds(text));
  throw new InvalidArgumentError('Give seconds above 0, such as 5 or 0.5, or "infinite".');
}

export function addQosOptions(command: Command): Command {
  return command
    .option("--partition <name>", "may be repeated (default: that of stored data, else the readers')", repeated)
    .addOption(kindOption("durability", DURABILITY_KINDS))
    .addOption(kindOption("reliability", RELIABILITY_KINDS))
    .addOption(kindOption("ownership", OWNERSHIP_KINDS))
    .option("--strength <n>", "for exclusive ownership (default: close to the maximum)", parseStrength)
    .option("--lifespan <seconds>", 'how long a sample is valid, or "infinite"', parseLifespan)
    .option("--qos <file>", "take QoS from a profile in this XML or JSON file", notBlank)
    .option("--profile <name>", "which profile (default: the file's only one)", notBlank)
    .hook("preAction", () => {
      const { qos, profile } = command.opts<QosFlags>();
      if (qos === undefined && profile !== undefined) command.error("error: --profile needs --qos");
    });
}

async function loadProfile({ qos, profile }: QosFlags): Promise<QosForTopic> {
  if (qos === undefined) return () => ({ group: {}, endpoint: {} });
  const { Profiles } = await import("../../../qos/profiles.js");
  const profiles = await Profiles.read(qos);
  const { names } = profiles;
  const name = profile ?? (names.length === 1 ? names[0] : undefined);
  if (name === undefined) throw new CommandFailure(`Choose with --profile: ${qos} has ${names.join(", ") || "none"}.`);
  const group = profiles.changesOf("publisher_qos", name);
  return (topic) => ({ group, endpoint: profiles.changesOf("datawriter_qos", name, topic) });
}

/** The QoS of the profile, overridden by the other options. */
export async function loadGivenQos(flags: QosFlags): Promise<QosForTopic> {
  const profileFor = await loadProfile(flags);
  return (topic) => override(profileFor(topic), flags);
}

function override({ group, endpoint }: GivenQos, flags: QosFlags): GivenQos {
  const { partition, durability, reliability, ownership, strength, lifespan } = flags;
  return {
    group: { ...group, ...(partition && { partition: { name: partition } }) },
    endpoint: {
      ...endpoint,
      ...(durability && { durability: { kind: durability } }),
      ...(reliability && { reliability: { kind: reliability } }),
      ...(ownership && { ownership: { kind: ownership } }),
      ...(strength !== undefined && { ownership_strength: { value: strength } }),
      ...(lifespan && { lifespan: { duration: lifespan } }),
    },
  };
}
