// Decides whether samples of one type can be read as another type (XTypes 1.3 §7.2.4). The comparison is made for
// ourselves, or as another product would make it. For ourselves it accepts two things that the standard refuses, since
// the bytes are alike: an array of arrays for one of several dimensions, and nested final types that are alike in
// structure but not in hash.
import { flattenArray, partsOf, scalarSize } from "../cdr/layout.js";
import type * as model from "../cdr/type-model.js";
import { allMembers, keyMembers, nestedKeyMembers, resolveAlias } from "../cdr/type-model.js";
import { wstringFormOf } from "../cdr/variant.js";
import { DISALLOW_TYPE_COERCION, type TypeConsistencyEnforcementQosPolicy } from "../qos/policies.js";
import type { TypeTraits } from "../rtps/vendors/type-traits.js";
import { isApproximate } from "./approximate-types.js";
import { keyOfDialect, renumbered, withoutInt8 } from "./dialects.js";
import { both, Difference, eitherOf, isComplete, type Pair, Place, pairUp, REMEDIES } from "./difference.js";
import {
  compareBitmasks,
  compareBitsets,
  compareEnums,
  haveSameName,
  nameHashOf,
  quotedName,
} from "./enumerated-rules.js";
import { labelNumber } from "./labels.js";
import { TYPE_LIMITS } from "./limits.js";
import { areEquivalent } from "./type-objects.js";

/**
 * What contains a value. A "framed member" is followed by nothing or has its own length, so its type may grow. In a
 * plain member or a collection, the value itself has to show where it ends.
 */
type Container = "topic" | "framed member" | "member" | "collection";

/** A product that compares the types, and which of them is its own: 0 for the writer's, and 1 for the reader's. */
export interface ComparingPeer extends TypeTraits {
  readonly side: 0 | 1;
}

const DEFAULT_CASE = "default case";

/** Results are cached by the writer's type, the reader's type and the options, since many endpoints share few types. */
const results = new WeakMap<model.Type, WeakMap<model.Type, Map<string, Difference | undefined>>>();

/**
 * The first reason why the reader's type is not assignable from the writer's, or undefined if it is assignable. The
 * encoding matters because XCDR1 gives an appendable type no DHEADER. With `peer`, the types are compared as a
 * product with those traits would compare them, having been told of them in its dialect.
 */
export function firstDifference(
  types: Pair<model.AggregateType>,
  consistency: TypeConsistencyEnforcementQosPolicy,
  isXcdr2: boolean,
  peer?: ComparingPeer,
): Difference | undefined {
  const [written, read] = types;
  const byRead = results.get(written) ?? new WeakMap<model.Type, Map<string, Difference | undefined>>();
  const byOptions = byRead.get(read) ?? new Map<string, Difference | undefined>();
  results.set(written, byRead.set(read, byOptions));
  const options = JSON.stringify([
    consistency,
    isXcdr2,
    peer && keyOfDialect(peer),
    peer?.preventsNarrowing,
    peer?.side,
  ]);
  if (!byOptions.has(options)) byOptions.set(options, findDifference(types, consistency, isXcdr2, peer));
  const difference = byOptions.get(options);
  if (difference?.remedy !== REMEDIES.names || consistency.ignore_member_names) return difference;
  // Ignoring the names is no remedy if something else differs too.
  return firstDifference(types, { ...consistency, ignore_member_names: true }, isXcdr2, peer) ?? difference;
}

function findDifference(
  types: Pair<model.AggregateType>,
  consistency: TypeConsistencyEnforcementQosPolicy,
  isXcdr2: boolean,
  peer: ComparingPeer | undefined,
): Difference | undefined {
  const equivalenceRemedy = consistency.kind === DISALLOW_TYPE_COERCION ? REMEDIES.coercion : undefined;
  try {
    const comparison = new TypeComparison(consistency, isXcdr2, peer);
    comparison.compare(types, new Place([], equivalenceRemedy), "topic");
    comparison.compareKeys(types);
    const wstringForms = both(types, wstringFormOf);
    if (isComplete(wstringForms)) new Place().requireEqual("form of wstring", wstringForms, REMEDIES.wstring);
    return undefined;
  } catch (error) {
    if (error instanceof Difference) return error;
    throw error;
  }
}

/** Whether a value shows where it ends, under XCDR2 (XTypes 1.3 §7.2.4.2). */
function isDelimited(declared: model.Type): boolean {
  const type = resolveAlias(declared);
  return "members" in type ? type.extensibility !== "final" : partsOf(type).every(isDelimited);
}

function sentMembers(type: model.StructType): model.Member[] {
  return allMembers(type).filter((member) => !member.nonSerialized);
}

/** Walks two types side by side. Each method throws the first `Difference` that it finds. */
class TypeComparison {
  /** The pairs of types that have been visited. A type may contain itself, or contain another type many times. */
  readonly #seen = new Map<model.Type, Map<model.Type, Set<string>>>();
  #depth = 0;

  constructor(
    private readonly consistency: TypeConsistencyEnforcementQosPolicy,
    private readonly isXcdr2: boolean,
    private readonly peer: ComparingPeer | undefined,
  ) {}

  compare(declared: Pair<model.Type>, place: Place, container: Container): void {
    const types = both(declared, resolveAlias);
    if (types[0] === types[1] || !this.#isNew(types, `${container} ${Boolean(place.equivalenceRemedy)} ${place.inKey}`))
      return;
    if (++this.#depth > TYPE_LIMITS.depth) place.differ("", ["nested too deeply", "likewise"]);
    if (this.#haveSameKind(types)) this.#compareAlike(types, place, container);
    // XCDR2 puts a length before a collection of bitmasks, and none before one of integers.
    else if (place.equivalenceRemedy || container === "collection" || !this.#isMaskAndItsInteger(types))
      place.differInType(types);
    if (container === "member" || container === "collection") this.#requireStrongAssignability(types, place);
    this.#depth--;
  }

  /** The same members must be keys, and every key of the writer must be one that the reader can hold. */
  compareKeys(types: Pair<model.AggregateType>): void {
    const place = new Place([], undefined, true);
    const isKey = (value: unknown) => (value ? "a key" : "not a key");
    if (types[0].kind === "union") {
      const keyed = both(types as Pair<model.UnionType>, (union) => isKey(union.discriminatorIsKey));
      place.requireEqual("discriminator", keyed, REMEDIES.key);
    }
    const keys = both(types, (type) => (type.kind === "struct" ? keyMembers(type) : []));
    for (const pair of pairUp(keys, (member) => member.id).values()) {
      const here: Place = place.at(eitherOf(pair).name);
      if (!isComplete(pair)) here.differ("", both(pair, isKey), REMEDIES.key);
      this.#compareValues(pair, here, "framed member");
    }
  }

  #isNew([written, read]: Pair<model.Type>, mode: string): boolean {
    const byRead = this.#seen.get(written) ?? new Map<model.Type, Set<string>>();
    const modes = byRead.get(read) ?? new Set();
    if (modes.has(mode)) return false;
    this.#seen.set(written, byRead.set(read, modes.add(mode)));
    return true;
  }

  #haveSameKind(types: Pair<model.ResolvedType>): boolean {
    const lacksInt8 = this.peer ? !this.peer.describesInt8 : types.some(isApproximate);
    const [written, read] = both(types, ({ kind }) => (lacksInt8 ? withoutInt8(kind) : kind));
    return written === read;
  }

  #isMaskAndItsInteger(types: Pair<model.ResolvedType>): boolean {
    const isUnsigned = (type: model.ResolvedType) => {
      if (!this.peer) return type.kind.startsWith("uint") || (type.kind === "octet" && isApproximate(type));
      return type.kind.startsWith("uint") && (type.kind !== "uint8" || this.peer.describesInt8);
    };
    const hasMask = types.some(({ kind }) => kind === "bitmask");
    return hasMask && types.some(isUnsigned) && scalarSize(types[0]) === scalarSize(types[1]);
  }

  /** To the letter of XTypes 1.3 §7.2.4.3, a type that is not delimited must have an equal hash on the other side. */
  #requireStrongAssignability(types: Pair<model.ResolvedType>, place: Place): void {
    if (!this.peer || place.inKey || isDelimited(types[0]) || areEquivalent(...types, this.peer)) return;
    place.differ("final type", ["described in one way", "in another"], REMEDIES.equivalent);
  }

  #compareAlike(types: Pair<model.ResolvedType>, place: Place, container: Container): void {
    const as = <Kind>(_: Kind) => types as Pair<model.ResolvedType & { kind: Kind }>;
    const { kind } = types[0];
    const { ignore_string_bounds, ignore_sequence_bounds, ignore_member_names } = this.consistency;
    if (kind === "string" || kind === "wstring") {
      this.#compareBounds(as(kind), place, ignore_string_bounds, REMEDIES.stringBound);
    } else if (kind === "sequence" || kind === "map") {
      this.#compareBounds(as(kind), place, ignore_sequence_bounds, REMEDIES.sequenceBound);
      if (kind === "map") this.#compareElements(as(kind), (map) => map.key, place);
      this.#compareElements(as(kind), (type) => (type.kind === "map" ? type.value : type.element), place);
    } else if (kind === "array") {
      const arrays = both(as(kind), (array) => (this.peer ? array : flattenArray(array)));
      if (arrays[0].dimensions.join() !== arrays[1].dimensions.join()) place.differInType(arrays);
      this.#compareElements(arrays, (array) => array.element, place);
    } else if (kind === "fixed") {
      const [written, read] = as(kind);
      if (written.digits !== read.digits || written.scale !== read.scale) place.differInType(types);
    } else if (kind === "enum") {
      compareEnums(as(kind), place, this.peer ? isApproximate(types[this.peer.side]) : types.some(isApproximate));
    } else if (kind === "bitmask") compareBitmasks(as(kind), place, ignore_member_names);
    else if (kind === "bitset") compareBitsets(as(kind), place);
    else if (kind === "struct") this.#compareStructs(as(kind), this.#enter(as(kind), place, container));
    else if (kind === "union") this.#compareUnions(as(kind), this.#enter(as(kind), place, container));
  }

  #compareBounds(types: Pair<model.Type & { bound?: number }>, place: Place, isIgnored: boolean, remedy: string): void {
    const [written, read] = both(types, ({ bound }) => bound || Infinity);
    if (place.equivalenceRemedy && written !== read) place.differInType(types, place.equivalenceRemedy);
    if (written > read && (place.inKey || !isIgnored)) place.differInType(types, place.inKey ? REMEDIES.key : remedy);
  }

  #compareElements<T>(collections: Pair<T>, elementOf: (collection: T) => model.Type, place: Place): void {
    this.compare(both(collections, elementOf), place, "collection");
  }

  #compareValues(members: Pair<model.Member>, place: Place, container: Container): void {
    const types = both(members, (member) => member.type);
    this.compare(types, place, container);
  }

  /** Checks the extensibility of two structs or unions, and returns how strictly their members must be compared. */
  #enter(types: Pair<model.AggregateType>, place: Place, container: Container): Place {
    const extensibilities = both(types, (type) => type.extensibility);
    place.requireEqual("extensibility", extensibilities, REMEDIES.extensibility);
    const [extensibility] = extensibilities;
    if (container === "topic" || place.inKey) return place;
    if (extensibility === "appendable" && !this.isXcdr2) return place.requiringEquivalence(REMEDIES.xcdr1);
    return extensibility === "final" && container !== "framed member"
      ? place.requiringEquivalence(REMEDIES.nestedFinal)
      : place;
  }

  #compareStructs(types: Pair<model.StructType>, place: Place): void {
    const { extensibility } = types[0];
    const members = both(types, place.inKey ? nestedKeyMembers : sentMembers);
    const inOrder = place.inKey ? false : extensibility !== "mutable" || place.equivalenceRemedy !== undefined;
    const count = Math.max(members[0].length, members[1].length);
    const pairs = inOrder
      ? Array.from({ length: count }, (_, index) => both(members, (list) => list[index]))
      : [...pairUp(members, (member) => member.id).values()];
    const byName = pairUp(members, nameHashOf);
    for (const pair of pairs) {
      const here = place.at(eitherOf(pair).name);
      if (!isComplete(pair)) {
        this.#compareIds(byName.get(nameHashOf(eitherOf(pair))), here);
        this.#checkUnpairedMember(pair, extensibility, here);
        continue;
      }
      const isMoved = inOrder && pair.some((member) => isComplete(byName.get(nameHashOf(member)) ?? pair));
      this.#compareNames(pair, place, isMoved);
      const ids = both(pair, (member) => member.id);
      here.requireEqual("@id", ids);
      const optional = both(pair, (member) => (member.optional ? "optional" : "not optional"));
      if (inOrder || place.inKey) here.requireEqual("", optional);
      this.#compareValues(pair, here, extensibility === "mutable" ? "framed member" : "member");
    }
    if (count > 0 && !pairs.some(isComplete)) {
      const [first] = pairs as [Pair<model.Member | undefined>];
      place.at(eitherOf(first).name).differInPresence("", first, REMEDIES.unrelated);
    }
  }

  /**
   * Checks the names of two members that have the same place in the payload. `isMoved` says that one of the names
   * occurs elsewhere in the other type, which suggests that the members were reordered.
   */
  #compareNames(pair: Pair<model.Member>, place: Place, isMoved = false): void {
    if (haveSameName(pair) || (this.consistency.ignore_member_names && !place.equivalenceRemedy)) return;
    const remedy = isMoved ? REMEDIES.order : (place.equivalenceRemedy ?? REMEDIES.names);
    place.at(pair[1].name).differ("name", both(pair, quotedName), remedy);
  }

  /** Checks that two members of the same name have the same id. */
  #compareIds(pair: Pair<model.Member | undefined> | undefined, place: Place): void {
    if (!pair || !isComplete(pair) || this.consistency.ignore_member_names) return;
    const ids = both(pair, (member) => member.id);
    place.requireEqual("@id", ids);
  }

  /** Checks that a member which only one of the types has may be missing from the other. */
  #checkUnpairedMember(pair: Pair<model.Member | undefined>, extensibility: model.Extensibility, place: Place): void {
    const { key, optional, mustUnderstand } = eitherOf(pair);
    const remedy =
      (place.inKey && REMEDIES.key) ||
      (extensibility === "final" && REMEDIES.final) ||
      place.equivalenceRemedy ||
      (!optional && (key || mustUnderstand) && REMEDIES.required) ||
      (!optional && this.#isPreventedWidening(pair) && REMEDIES.widening);
    if (remedy) place.differInPresence("", pair, remedy);
  }

  /** A reader widens a type if it must make up a value that the writer lacks (XTypes 1.3 §7.6.3.4.1). */
  #isPreventedWidening([written]: Pair<unknown>): boolean {
    return this.consistency.prevent_type_widening && (written === undefined || this.peer?.preventsNarrowing === true);
  }

  #compareUnions(types: Pair<model.UnionType>, outer: Place): void {
    const place = outer.inKey ? outer.requiringEquivalence(REMEDIES.key) : outer;
    const discriminators = both(types, (union) => union.discriminator);
    this.compare(discriminators, place.at("discriminator"), "member");
    if (place.inKey) this.compareKeys(types);
    if (place.inKey && types[0].discriminatorIsKey) return;
    const firstId = this.peer?.firstUnionMemberId ?? Number(types.some(isApproximate));
    const members = both(types, (union) => renumbered(union, 0, firstId));
    for (const pair of pairUp(members, (member) => member.id).values()) {
      if (isComplete(pair)) this.#compareNames(pair, place);
    }
    for (const pair of pairUp(members, nameHashOf).values()) this.#compareIds(pair, place.at(eitherOf(pair).name));
    this.#compareCases(types, place);
  }

  /** Whatever value the discriminator has, the members that it selects must agree. */
  #compareCases(types: Pair<model.UnionType>, place: Place): void {
    const defaults = both(types, (union) => union.members.find((member) => member.isDefault));
    const casesOf = (union: model.UnionType) =>
      union.members.flatMap((member) => [
        ...member.labels.map((label) => ({ label: `case ${labelNumber(label)}`, member })),
        ...(member.isDefault ? [{ label: DEFAULT_CASE, member }] : []),
      ]);
    const cases = [...pairUp(both(types, casesOf), ({ label }) => label).values()];
    const shareLabel = cases.some((pair) => isComplete(pair) && pair[0].label !== DEFAULT_CASE);
    for (const pair of cases) {
      const { label, member } = eitherOf(pair);
      const here = place.at(member.name);
      const remedyIfUnpaired =
        (types[0].extensibility === "final" && REMEDIES.final) ||
        place.equivalenceRemedy ||
        (this.#isPreventedWidening(pair) && REMEDIES.widening) ||
        (!shareLabel && REMEDIES.unrelated);
      if (remedyIfUnpaired && !isComplete(pair)) here.differInPresence(label, pair, remedyIfUnpaired);
      const selected = [pair[0]?.member ?? defaults[0], pair[1]?.member ?? defaults[1]] as const;
      if (isComplete(selected)) this.#compareValues(selected, here, "framed member");
    }
  }
}
