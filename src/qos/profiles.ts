import { warnProcess } from "../base/diagnostics.js";
import { DdsError, RETCODE_BAD_PARAMETER } from "../base/errors.js";
import { escapeControls } from "../base/escape.js";
import { formatValue } from "../config/check.js";
import type { PartialQos, QosOf } from "./entity-qos.js";
import { Inheritance } from "./inheritance.js";
import type { Environment } from "./network-variables.js";
import { fieldsOf } from "./overlay.js";
import { type ProfileFile, readProfileFiles } from "./profile-files.js";
import { SECTION_KINDS, type SectionName } from "./profile-format.js";
import { type Definition, errorAt, ProfileIndex } from "./profile-index.js";
import { initialQos, resolveQos } from "./resolve.js";
import { enablesSecurity, UnknownDuration } from "./vendors/rti-builtins.js";

export type QosOfSection<Name extends SectionName> = QosOf<(typeof SECTION_KINDS)[Name]>;

/** The profiles of a set of files. */
export class Profiles {
  readonly #index: ProfileIndex;

  static async read(...locations: (string | URL)[]): Promise<Profiles> {
    const files = await readProfileFiles(locations);
    const index = new ProfileIndex(files);
    const profiles = new Profiles(index);
    for (const file of files) warnOfSkipped(file);
    warnOfSecurity(index);
    return profiles;
  }

  private constructor(index: ProfileIndex) {
    this.#index = index;
    // Every profile is resolved now, so that an error is reported on loading rather than on first use.
    const unfiltered = new Inheritance(index, undefined);
    for (const profile of index.profiles) {
      unfiltered.inherited(profile, "topic_qos");
      for (const [section] of profile.groups.values()) {
        const { entity, topicFilter } = section;
        const changes = (topicFilter ? new Inheritance(index, topicFilter) : unfiltered).changes(section, entity);
        // A derived profile may still give the duration, so that it is an error only once this one is asked for.
        if (!findUnknownDuration(changes)) complete(section, entity, changes, {});
      }
    }
  }

  get names(): string[] {
    return this.#index.names;
  }

  get topicFilters(): string[] {
    const groups = this.#index.profiles.flatMap((profile) => [...profile.groups.values()]);
    return [...new Set(groups.flatMap(([{ topicFilter }]) => topicFilter ?? []))];
  }

  /** With no `name`, uses the profile that is marked as the default. */
  qosOf<Name extends SectionName>(entity: Name, name: string | undefined, topic?: string): QosOfSection<Name> {
    const start = name === undefined ? this.#index.findDefault(entity) : this.#index.find(name);
    checkEntity(start, entity);
    return complete(start, entity, this.#changes(start, entity, topic), process.env);
  }

  /** Only the fields that the profile and its bases set. */
  changesOf<Name extends SectionName>(entity: Name, name: string, topic?: string): PartialQos<QosOfSection<Name>> {
    return this.#changes(this.#index.find(name), entity, topic) as PartialQos<QosOfSection<Name>>;
  }

  #changes(start: Definition, entity: SectionName, topic: string | undefined): object {
    // A Topic object in place of its name would match no filter, and silently get another section's QoS.
    if (typeof (topic ?? "") !== "string") {
      throw new DdsError(RETCODE_BAD_PARAMETER, `The topic's name is ${formatValue(topic)}. Give a string.`);
    }
    const changes = new Inheritance(this.#index, topic).changes(start, entity);
    const [field, duration] = findUnknownDuration(changes) ?? [];
    if (!duration) return changes;
    throw errorAt(
      start,
      `${formatValue(start.name)} inherits ${field} from RTI's ${duration.builtin}, whose value is not known here. ` +
        `Set it in the ${entity}, as your Connext's BuiltinProfiles.documentationONLY.xml has it.`,
    );
  }
}

/** A profile of Fast DDS is for one kind of entity, so the defaults of another kind would be a mistake. */
function checkEntity(start: Definition, entity: SectionName): void {
  if (!("groups" in start) || !start.isFastDds || (entity !== "datawriter_qos" && entity !== "datareader_qos")) return;
  if ([...start.groups.values()].some(([section]) => section.entity === entity)) return;
  const element = entity === "datawriter_qos" ? "data_writer" : "data_reader";
  throw errorAt(start, `the Fast DDS profile ${formatValue(start.name)} is not a ${element}. Name one that is.`);
}

function complete<Name extends SectionName>(
  start: Definition,
  entity: Name,
  changes: object,
  environment: Environment,
): QosOfSection<Name> {
  const kind = SECTION_KINDS[entity];
  const subject = `${start.place()}: ${entity} of ${formatValue(start.name)}`;
  return resolveQos(kind, initialQos(kind, environment, changes), changes as PartialQos<QosOfSection<Name>>, subject);
}

function findUnknownDuration(changes: object): [string, UnknownDuration] | undefined {
  return fieldsOf(changes).find((field): field is [string, UnknownDuration] => field[1] instanceof UnknownDuration);
}

function warnOfSkipped({ name, skipped }: ProfileFile): void {
  const fields = skipped.map((field) => `${formatValue(field.name)} (line ${field.line})`);
  if (fields.length > 0) warn(`${name}: skipped what is not standard QoS: ${fields.join(", ")}.`);
}

function warnOfSecurity({ profiles }: ProfileIndex): void {
  const definitions = profiles.flatMap((profile) => [profile, ...[...profile.groups.values()].flat()]);
  const secured = definitions.find(({ baseNames }) => baseNames.some(enablesSecurity));
  if (!secured) return;
  warn(
    `${secured.place("base_name")}: ${formatValue(secured.name)} asks for DDS Security, which dcps does not have. ` +
      "Its traffic is not protected unless you set network.security.",
  );
}

function warn(message: string): void {
  warnProcess(escapeControls(message));
}
