// Whether two endpoints' types are consistent (XTypes 1.3 §7.6.3.4.2). If both announce a hash, equal hashes match and
// different ones are compared by structure. If either announces none, only the type names are compared. A pair that
// passes must also pass the rules of each side's product.
import { escapeControls } from "../../base/escape.js";
import type { AggregateType } from "../../cdr/type-model.js";
import { DISALLOW_TYPE_COERCION } from "../../qos/policies.js";
import { describeProduct, LOCAL_PRODUCT, type Product } from "../../rtps/vendors/products.js";
import { explainEndpointTypes, explainTopicTypes, mayDifferInWstrings } from "../../xtypes/mismatch.js";
import type { TypeIds } from "../../xtypes/type-information.js";
import type { Endpoint } from "../endpoint.js";
import type { EndpointData } from "../sedp/endpoint-data.js";
import type { TypeKnowledge, TypeLookupService } from "../type-lookup/type-lookup-service.js";
import { encodingBetween, ownEncodingOf } from "./representations.js";
import { idsAnnouncedTo, type JudgedPair, refusalByHash, refusalByName, refusalByStructure } from "./type-refusals.js";

/** The hashes differ, and the TypeLookup service has asked for a description. Compare again when it has come. */
export const TYPE_PENDING = Symbol("type_pending");

/** Why two types do not match, or undefined if they do. */
export type TypeVerdict = string | undefined | typeof TYPE_PENDING;

interface ComparisonRules {
  byStructure(first: AggregateType, second: AggregateType): string | undefined;
  /** Why types with equal names do not match when one of them has no hash. If undefined, they do. */
  readonly byNameAlone?: string | undefined;
  readonly allowsCoercion: boolean;
}

function compare(first: Endpoint, second: Endpoint, types: TypeLookupService, rules: ComparisonRules): TypeVerdict {
  const haveHashes = first.data.typeIds && second.data.typeIds;
  const verdict = haveHashes ? compareHashed(first, second, types, rules) : compareNames(first, second, rules);
  // The explanation quotes names that a peer chose, so they are escaped.
  return typeof verdict === "string" ? escapeControls(verdict) : verdict;
}

function compareHashed(
  first: Endpoint,
  second: Endpoint,
  types: TypeLookupService,
  rules: ComparisonRules,
): TypeVerdict {
  const areAlike = haveEqualIds(idsSeenBy(second, first), idsSeenBy(first, second));
  if (areAlike && !mayDifferInWstrings(first, second)) return undefined;
  const [ofFirst, ofSecond] = [types.knowledgeOf(first), types.knowledgeOf(second)];
  if (ofFirst.state === "known" && ofSecond.state === "known") return rules.byStructure(ofFirst.model, ofSecond.model);
  if (rules.allowsCoercion && (isLeftTo(first, ofFirst, second) || isLeftTo(second, ofSecond, first))) {
    return compareNames(first, second, rules);
  }
  return explainUnknown(first, ofFirst) ?? explainUnknown(second, ofSecond) ?? TYPE_PENDING;
}

/** A peer that we may not ask for its type still asks for ours, and exchanges no data unless they are assignable. */
function isLeftTo({ peer: { traits } }: Endpoint, { state }: TypeKnowledge, { data }: Endpoint): boolean {
  return state === "unrequested" && traits.matchesTypesBy === "standard" && data.localType?.suits(traits) === true;
}

/** The ids to compare with those of `peer`, whose product may write the same type in another dialect. */
function idsSeenBy({ peer }: Endpoint, { data }: Endpoint): TypeIds | undefined {
  const isForeign = peer.traits.product !== LOCAL_PRODUCT;
  return (
    (isForeign && data.typeIds?.complete && data.localType && idsAnnouncedTo(peer.traits, data.localType.model)) ||
    data.typeIds
  );
}

function haveEqualIds(first: TypeIds | undefined, second: TypeIds | undefined): boolean {
  // A type that has no description may come from a store, which knows it by its stable id.
  const isStoredAs = (bare: TypeIds | undefined, other: TypeIds | undefined) =>
    other?.stable !== undefined && !bare?.complete && bare?.minimal === other.stable;
  const isEqual = (form: "minimal" | "complete") => first?.[form] !== undefined && first[form] === second?.[form];
  return isEqual("minimal") || isEqual("complete") || isStoredAs(first, second) || isStoredAs(second, first);
}

export function shareHash(first: EndpointData, second: EndpointData): boolean {
  return haveEqualIds(first.typeIds, second.typeIds);
}

/** Why there is no description of the endpoint's type. Undefined if there is one, or one can still be expected. */
function explainUnknown(endpoint: Endpoint, knowledge: TypeKnowledge): string | undefined {
  if (knowledge.state === "refused") return explainRefusal(endpoint, knowledge.problem);
  if (knowledge.state === "unrequested") {
    return `${describeDifference(endpoint)}. ${explainUnrequested(endpoint, knowledge.bystander)} Or use the very same type.`;
  }
  // A `dcps` participant answers as soon as it can be reached. Another vendor's may never do so.
  if (knowledge.state === "unanswered" && !endpoint.peer.traits.answersTypeLookups) return explainUnanswered(endpoint);
  if (knowledge.state !== "undescribed") return undefined;
  const cause = endpoint.peer.traits.answersTypeLookups
    ? "it has a union label beyond 32 bits, or is too deep or too large to describe"
    : "its participant has no type lookup service";
  return `${describeDifference(endpoint)}, and cannot be compared: ${cause}. Use the very same type on both sides.`;
}

export function explainUnrequested({ peer }: Endpoint, bystander: Product): string {
  const [asked, endangered] = [peer.traits.product, bystander].map(describeProduct);
  return (
    `Its description was not requested: ${asked} would send it to every participant, and an int8, a uint8 or a wstring ` +
    `in it would crash ${endangered}. Move ${endangered} to another domain.`
  );
}

export function explainUnanswered(endpoint: Endpoint): string {
  return escapeControls(
    `${describeDifference(endpoint)}, and its participant has not yet answered the request for it. ` +
      "They match once the answer shows that they can. Check the link in both directions, or use the same type.",
  );
}

function describeDifference({ data }: Endpoint): string {
  const type = `The type ${JSON.stringify(data.typeName)} of topic ${JSON.stringify(data.topicName)}`;
  return `${type} has another hash than the type on the other side`;
}

function compareNames(first: Endpoint, second: Endpoint, rules: ComparisonRules): string | undefined {
  const topic = `Topic ${JSON.stringify(first.data.topicName)}`;
  const remedy = "Use one type for it, or give the topics different names.";
  const [firstName, secondName] = [first, second].map(({ data }) => JSON.stringify(data.typeName));
  if (firstName !== secondName) {
    return `${topic} has type ${secondName} on one side and ${firstName} on the other. ${remedy}`;
  }
  return rules.byNameAlone;
}

export function explainRefusal({ data }: Endpoint, problem: string): string {
  return `The type ${JSON.stringify(data.typeName)} of topic ${JSON.stringify(data.topicName)} was refused: ${problem}.`;
}

/** A reader that announces no policy is taken to allow no coercion (XTypes 1.3 §7.6.3.4.1). */
function consistencyOf({ peer, data }: Endpoint<"reader">) {
  const policy = data.qos.type_consistency;
  const isAssumed = data.lacksTypeConsistency && !peer.traits.omitsDefaultTypeConsistency;
  return isAssumed ? ({ ...policy, kind: DISALLOW_TYPE_COERCION } as const) : policy;
}

/** Why the product of `pair.judge` refuses a pair that we would match. */
function refusalOf(pair: JudgedPair, types: TypeLookupService): TypeVerdict {
  const { judge, other } = pair;
  const { matchesTypesBy, product } = judge.peer.traits;
  if (matchesTypesBy === "dcps" || !judge.data.typeIds || !other.data.typeIds) return undefined;
  if (matchesTypesBy === "own hashes" && product.release === other.peer.traits.product.release) {
    return shareHash(judge.data, other.data) ? undefined : refusalByHash(pair);
  }
  const isOurs = other.peer.traits.product === LOCAL_PRODUCT;
  if (matchesTypesBy !== "standard" || (isOurs && !other.data.typeIds.complete)) return refusalByName(pair);
  if (!isOurs && shareHash(judge.data, other.data)) return undefined;
  const ofOther = types.knowledgeOf(other);
  if (ofOther.state !== "known") return ofOther.state === "pending" ? TYPE_PENDING : undefined;
  const seen = isOurs ? idsAnnouncedTo(judge.peer.traits, ofOther.model) : other.data.typeIds;
  if (!seen) return refusalByName(pair);
  if (haveEqualIds(seen, judge.data.typeIds)) return undefined;
  const ofJudge = types.knowledgeOf(judge);
  if (ofJudge.state === "unrequested") return undefined;
  if (ofJudge.state !== "known") return explainUnknown(judge, ofJudge) ?? TYPE_PENDING;
  const [ours, theirs] = [ofOther.model, ofJudge.model];
  return refusalByStructure(pair, judge === pair.writer ? [theirs, ours] : [ours, theirs]);
}

/** Whether the reader can read the writer's type, under the reader's TYPE_CONSISTENCY_ENFORCEMENT. */
export function typeMismatch(
  writer: Endpoint<"writer">,
  reader: Endpoint<"reader">,
  types: TypeLookupService,
): TypeVerdict {
  const consistency = consistencyOf(reader);
  const name = JSON.stringify(reader.data.topicName);
  const byNameAlone = consistency.force_type_validation
    ? `A reader of ${name} sets type_consistency.force_type_validation, and one side gives no type information. ` +
      "Turn it off to match by type name."
    : undefined;
  // A writer that converts its samples to the reader's type reads them from its own encoding.
  const isConverted = reader.peer.traits.needsItsOwnType && writer.peer.traits.product === LOCAL_PRODUCT;
  const encoding = isConverted ? ownEncodingOf(writer.data) : encodingBetween(writer, reader);
  const mismatch = compare(writer, reader, types, {
    byStructure: (written, read) => explainEndpointTypes([written, read], consistency, encoding === "XCDR2"),
    byNameAlone,
    allowsCoercion: consistency.kind !== DISALLOW_TYPE_COERCION,
  });
  if (mismatch) return mismatch;
  const refusal =
    refusalOf({ writer, reader, judge: reader, other: writer }, types) ??
    refusalOf({ writer, reader, judge: writer, other: reader }, types);
  return typeof refusal === "string" ? escapeControls(refusal) : refusal;
}

/** The type of a matched reader, if it differs from the writer's and the reader's product needs samples of its own. */
export function typeToConvertTo(
  writer: Endpoint<"writer">,
  reader: Endpoint<"reader">,
  types: TypeLookupService,
): AggregateType | undefined {
  if (!reader.peer.traits.needsItsOwnType || !writer.data.typeIds) return undefined;
  if (haveEqualIds(idsSeenBy(reader, writer), reader.data.typeIds)) return undefined;
  const knowledge = types.knowledgeOf(reader);
  return knowledge.state === "known" ? knowledge.model : undefined;
}

/** Why a remote topic is inconsistent with the local one of the same name, which raises INCONSISTENT_TOPIC. */
export function topicMismatch(remote: Endpoint, local: Endpoint, types: TypeLookupService): TypeVerdict {
  return compare(remote, local, types, { byStructure: explainTopicTypes, allowsCoercion: true });
}
