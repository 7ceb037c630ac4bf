import type { Type } from "../cdr/type-model.js";
import { spellType } from "./idl-spelling.js";

/** Something of the writer's type, and its counterpart in the reader's. */
export type Pair<T> = readonly [written: T, read: T];

const MAX_PATH_SHOWN = 16;

export const REMEDIES = {
  alike: "Declare it alike on both sides.",
  extensibility: "Annotate it alike on both sides: compilers disagree on a type with no annotation.",
  final: "Declare it on both sides: only an @appendable or @mutable type can gain or lose any.",
  order: "Keep the members in one order, and add new ones at the end.",
  names: "Use one name, or set the reader's type_consistency.ignore_member_names.",
  required: "A key or @must_understand member must be on both sides.",
  key: "Declare the key alike on both sides.",
  widening: "Declare it on both sides, or turn off the reader's type_consistency.prevent_type_widening.",
  stringBound: "Raise the reader's bound, or set its type_consistency.ignore_string_bounds.",
  sequenceBound: "Raise the reader's bound, or set its type_consistency.ignore_sequence_bounds.",
  unrelated: "The types have nothing in common: use one type, or give the topics different names.",
  coercion: "Use the same type on both sides, or set the reader's type_consistency.kind to ALLOW_TYPE_COERCION.",
  nestedFinal: "Declare it alike on both sides: a final type within another cannot differ at all.",
  same: "Use the very same type on both sides.",
  equivalent: "Declare it alike on both sides, with the same typedefs, annotations and bounds.",
  wstring: "Compile both types with --ros, or neither.",
  xcdr1: "Declare it alike on both sides, or let the writer use XCDR2, under which a nested type may change.",
} as const;

/** The first thing that keeps one type from being read as another. */
export class Difference extends Error {
  constructor(
    /** The members that lead to it, outermost first. */
    readonly path: readonly string[],
    /** What differs, such as `extensibility`. Empty for the member as a whole. */
    private readonly aspect: string,
    private readonly values: Pair<string | number>,
    readonly remedy: string,
  ) {
    super();
  }

  /** Explains the difference. `sides` names the two types' owners, such as "for the writer" and "for the reader". */
  describe(sides: Pair<string>): string {
    const { path, aspect, values } = this;
    const shown = path.length > MAX_PATH_SHOWN ? [path[0], "…", ...path.slice(2 - MAX_PATH_SHOWN)] : path;
    const member = path.length > 0 && `member ${JSON.stringify(shown.join("."))}`;
    const subject = [aspect && `the ${aspect}`, member].filter(Boolean).join(" of ") || "the type";
    return `${subject} is ${values[0]} ${sides[0]} and ${values[1]} ${sides[1]}. ${this.remedy}`;
  }
}

/** The member that a comparison has reached, and how strict the comparison is there. */
export class Place {
  constructor(
    readonly path: readonly string[] = [],
    /** If set, the types must be equivalent here, and this is the remedy where they are not. */
    readonly equivalenceRemedy?: string,
    /** Whether keys are compared, and not whole samples. */
    readonly inKey = false,
  ) {}

  at(member: string): Place {
    return new Place([...this.path, member], this.equivalenceRemedy, this.inKey);
  }

  requiringEquivalence(remedy: string): Place {
    return new Place(this.path, this.equivalenceRemedy ?? remedy, this.inKey);
  }

  differ(aspect: string, values: Pair<string | number>, remedy: string = REMEDIES.alike): never {
    throw new Difference(this.path, aspect, values, remedy);
  }

  requireEqual(aspect: string, values: Pair<string | number>, remedy?: string): void {
    if (values[0] !== values[1]) this.differ(aspect, values, remedy);
  }

  differInType(types: Pair<Type>, remedy?: string): never {
    const spell = (type: Type) => spellType(type, ({ kind, name }) => `${kind} ${name}`);
    this.differ("", both(types, spell), remedy);
  }

  /** Reports something that only one of the types has. */
  differInPresence(aspect: string, [written]: Pair<unknown>, remedy?: string): never {
    this.differ(aspect, written === undefined ? ["missing", "present"] : ["present", "missing"], remedy);
  }
}

export function both<T, U>([written, read]: Pair<T>, map: (item: T) => U): Pair<U> {
  return [map(written), map(read)];
}

/**
 * Pairs the items that have the same key. The writer's come first, in order, and then those that only the reader has.
 */
export function pairUp<T, K>(lists: Pair<readonly T[]>, keyOf: (item: T) => K): Map<K, Pair<T | undefined>> {
  const [written, read] = both(lists, (list) => new Map(list.map((item) => [keyOf(item), item])));
  return new Map([...written.keys(), ...read.keys()].map((key) => [key, [written.get(key), read.get(key)]]));
}

export function isComplete<T>(pair: Pair<T | undefined>): pair is Pair<T> {
  return pair[0] !== undefined && pair[1] !== undefined;
}

export function eitherOf<T>([written, read]: Pair<T | undefined>): T {
  return (read ?? written) as T;
}
