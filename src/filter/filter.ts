import type { AggregateType } from "../cdr/type-model.js";
import { resolveField } from "./fields.js";
import { checkParameters, type Parsed, parse } from "./parse.js";
import { type Predicate, PredicateCompiler } from "./predicate-compiler.js";
import { type FieldPath, type FilterCondition, type Query, withPosition } from "./syntax.js";
import { type Value, valueGetter } from "./value-types.js";

type Comparator = (a: unknown, b: unknown) => number;

/** A compiled filter or query. The expression is fixed; the parameters can be replaced. */
export class Filter {
  readonly expression: string;
  /** The order that ORDER BY asks for, if there is one. */
  readonly compare: Comparator | undefined;
  readonly #model: AggregateType;
  readonly #where: FilterCondition | undefined;
  readonly #parameterCount: number;
  #parameters: readonly string[] = [];
  #predicate: Predicate = () => true;
  #keyOnly = true;
  #readsElements = false;
  #version = 0;

  constructor(
    model: AggregateType,
    expression: string,
    { tree, parameterCount }: Parsed<Query>,
    parameters: readonly string[],
  ) {
    this.expression = expression;
    this.#model = model;
    this.#where = tree.where;
    this.#parameterCount = parameterCount;
    this.setParameters(parameters);
    this.compare = withPosition(expression, () => comparatorOf(model, tree.orderBy));
  }

  /** A 32-bit number that changes with the parameters. */
  get version(): number {
    return this.#version;
  }

  get parameters(): readonly string[] {
    return this.#parameters;
  }

  /**
   * Whether `matches` reads only key members. Only then can it be applied to a dispose or unregister, which has no
   * data.
   */
  get keyOnly(): boolean {
    return this.#keyOnly;
  }

  /** Whether `matches` looks into any sequence or array. */
  get readsElements(): boolean {
    return this.#readsElements;
  }

  matches(sample: unknown): boolean {
    return this.#predicate(sample);
  }

  /** If the new parameters are refused, the old ones stay. */
  setParameters(parameters: readonly string[]): void {
    const checked = checkParameters(parameters, this.#parameterCount);
    const compiler = new PredicateCompiler(this.#model, checked);
    const where = this.#where;
    if (where) this.#predicate = withPosition(this.expression, () => compiler.compile(where));
    this.#keyOnly = compiler.keyOnly;
    this.#readsElements = compiler.readsElements;
    if (checked.some((parameter, index) => parameter !== this.#parameters[index]))
      this.#version = (this.#version + 1) | 0;
    this.#parameters = checked;
  }
}

/** Compiles the expression of a ContentFilteredTopic (DDS 1.4 §2.2.2.3.3). */
export function compileFilter(model: AggregateType, expression: string, parameters: readonly string[] = []): Filter {
  const parsed = parse(expression, (grammar) => ({ where: grammar.filter(), orderBy: [] }));
  return new Filter(model, expression, parsed, parameters);
}

/** Compiles the expression of a QueryCondition: an optional filter, followed by an optional ORDER BY. */
export function compileQuery(model: AggregateType, expression: string, parameters: readonly string[] = []): Filter {
  return new Filter(
    model,
    expression,
    parse(expression, (grammar) => grammar.query()),
    parameters,
  );
}

function comparatorOf(model: AggregateType, orderBy: readonly FieldPath[]): Comparator | undefined {
  if (orderBy.length === 0) return undefined;
  const getters = orderBy.map((path) => valueGetter(resolveField(model, path)));
  return (a, b) => {
    for (const read of getters) {
      const order = compareValues(read(a), read(b));
      if (order !== 0) return order;
    }
    return 0;
  };
}

/** A total order, as sorting needs: absent values and NaN come last. */
function compareValues(a: Value | undefined, b: Value | undefined): number {
  const aIsLast = a === undefined || Number.isNaN(a);
  const bIsLast = b === undefined || Number.isNaN(b);
  if (aIsLast || bIsLast) return Number(aIsLast) - Number(bIsLast);
  return a < b ? -1 : Number(a > b);
}
