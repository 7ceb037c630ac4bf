import { setMaxListeners } from "node:events";
import { dynamicTypeSupportOf } from "../../../cdr/compile/dynamic-type-support.js";
import type { TypeSupport } from "../../../cdr/type-support.js";
import { publicationData } from "../../../dcps/topic/builtin-data.js";
import type { Endpoint } from "../../../discovery/endpoint.js";
import type { DomainSnapshot } from "../../domain-snapshot.js";
import { printMessage } from "../../output.js";
import { announcedHashOf } from "../../ros/announced-hash.js";
import { standardTypeOf } from "../../ros/standard-type.js";
import { FIRST_DISCOVERY_SECONDS } from "../../wait-for-discovery.js";
import { ignoreAbort } from "../../with-participant.js";

type Writer = Endpoint<"writer">;

const LOOKUP_SECONDS = 5;

/** Finds the type of each writer, since those of one topic may differ. */
export class TypeFinder {
  readonly #searches = new Set<Promise<void>>();
  readonly #closed = new AbortController();
  readonly #reported = new Set<string>();

  constructor(private readonly snapshot: DomainSnapshot) {
    // Each lookup that is under way listens for changes.
    setMaxListeners(0, snapshot, this.#closed.signal);
  }

  /** Calls `onFound` once, with undefined if the type cannot be had. */
  find(writer: Writer, onFound: (type: TypeSupport | undefined) => void): void {
    const search = this.#search(writer).then((type) => {
      this.#searches.delete(search);
      if (!type) this.#report(writer);
      onFound(type);
    });
    this.#searches.add(search);
  }

  /** Ends the searches with what is known by now. */
  async close(): Promise<void> {
    this.#closed.abort();
    await Promise.all(this.#searches);
  }

  async #search(writer: Writer): Promise<TypeSupport | undefined> {
    const { topicName, typeName, typeIds, qos } = writer.data;
    if (typeIds?.complete) return (await this.#lookUp(writer)) ?? this.#standardTypeOf(writer);
    const standard = await this.#standardTypeOf(writer);
    if (standard || announcedHashOf(qos)) return standard;
    // A writer that describes no type is matched by the type's name, so its readers take it to have their own.
    const findNamesake = () =>
      this.snapshot
        .endpointsOf(topicName)
        .find(({ discovered: { data } }) => data.typeName === typeName && data.typeIds?.complete);
    await this.snapshot.until(findNamesake, FIRST_DISCOVERY_SECONDS, this.#closed.signal).catch(ignoreAbort);
    const namesake = findNamesake();
    return namesake && this.#lookUp(namesake.discovered);
  }

  async #standardTypeOf(writer: Writer): Promise<TypeSupport | undefined> {
    if (!writer.data.topicName.startsWith("rt/")) return undefined;
    const type = await standardTypeOf([{ ...publicationData(writer), handle: writer.handle, discovered: writer }]);
    const hash = announcedHashOf(writer.data.qos);
    return hash && hash !== type?.hash ? undefined : type?.support;
  }

  async #lookUp(endpoint: Endpoint): Promise<TypeSupport | undefined> {
    const { discovery } = this.snapshot.participant.context;
    let knowledge = discovery.types.knowledgeOf(endpoint);
    const isSettled = () => {
      if (!discovery.remoteEndpoint(endpoint.handle)) return true;
      knowledge = discovery.types.knowledgeOf(endpoint);
      return knowledge.state !== "pending" && knowledge.state !== "unanswered";
    };
    await this.snapshot.until(isSettled, LOOKUP_SECONDS, this.#closed.signal).catch(ignoreAbort);
    return knowledge.state === "known" ? dynamicTypeSupportOf(knowledge.model) : undefined;
  }

  #report({ data: { topicName, typeName } }: Writer): void {
    const subject = `the type ${JSON.stringify(typeName)} of ${JSON.stringify(topicName)}`;
    if (this.#reported.has(subject)) return;
    this.#reported.add(subject);
    printMessage(
      `${subject} was not found. Its samples are recorded with no schema: they can be replayed, but not decoded.`,
    );
  }
}
