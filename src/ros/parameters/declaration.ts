import { inspect } from "node:util";
import { isPromise } from "node:util/types";
import { callHandler, checkArgument, checkOptions, copyValue } from "../../dcps/extension.js";
import { DdsError, RETCODE_BAD_PARAMETER } from "../../index.js";
import { type ParameterRange, type Ranges, rangeProblem, rangesOf } from "./range.js";
import {
  codeOf,
  conversionTo,
  PARAMETER_TYPES,
  type ParameterType,
  type ParameterValue,
  toMessage,
  typeOfValue,
} from "./values.js";

/** The options of `declareParameter`. */
export interface ParameterOptions<Value> {
  /** Default: that of the first value, where a number is a double and a bigint an integer. */
  readonly type?: ParameterType | undefined;
  readonly description?: string | undefined;
  /** Whether the first value stays for good. */
  readonly readOnly?: boolean | undefined;
  readonly range?: ParameterRange | undefined;
  /** Refuses a value by returning false or the reason, or by throwing. It cannot be async. */
  readonly validate?: ((value: Value) => unknown) | undefined;
  /** Is called after each change. */
  readonly onChange?: ((value: Value, previous: Value) => unknown) | undefined;
}

/** A value that a parameter can take, or the reason why it cannot. */
export type CheckedValue = { readonly value: ParameterValue; readonly reason?: never } | { readonly reason: string };

const OPTIONS = ["type", "description", "readOnly", "range", "validate", "onChange"];

/** One parameter's value, and the rules for changing it. */
export class Declaration {
  readonly type: ParameterType;
  readonly options: ParameterOptions<ParameterValue>;
  value: ParameterValue;
  readonly #convert: (value: unknown) => ParameterValue | undefined;
  readonly #ranges: Ranges;

  constructor(
    readonly name: string,
    first: unknown,
    options: ParameterOptions<ParameterValue>,
  ) {
    const isName = typeof name === "string" && /^[^\s.\0]+(\.[^\s.\0]+)*$/.test(name);
    checkArgument(isName, "The parameter's name", name, 'words with no spaces, joined by dots, as in "gains.p"');
    const { type = typeOfValue(first), range, ...rest } = checkOptions(options, OPTIONS);
    const kinds = "a boolean, number, bigint or string, or an array of one of them. An empty array needs a type";
    checkArgument(type, `The value of ${name}`, first, kinds);
    checkArgument(PARAMETER_TYPES.includes(type), "The type", type, `one of ${PARAMETER_TYPES.join(", ")}`);
    const types = { description: "string", readOnly: "boolean", validate: "function", onChange: "function" };
    for (const [option, value] of Object.entries(rest)) {
      const wanted = types[option as keyof typeof types];
      checkArgument(value === undefined || typeof value === wanted, option, value, `a ${wanted}`);
    }
    this.type = type;
    this.options = rest;
    this.#convert = conversionTo(type, first);
    this.#ranges = rangesOf(range, type);
    const checked = this.#checkValue(first);
    if (checked.reason !== undefined) throw new DdsError(RETCODE_BAD_PARAMETER, checked.reason);
    this.value = checked.value;
  }

  /** As an rcl_interfaces/msg/Parameter. */
  get message() {
    return { name: this.name, value: toMessage(this.type, this.value) };
  }

  /** As an rcl_interfaces/msg/ParameterDescriptor. */
  get descriptor() {
    const { description = "", readOnly = false } = this.options;
    return { name: this.name, type: codeOf(this.type), description, read_only: readOnly, ...this.#ranges };
  }

  checkChange(given: unknown): CheckedValue {
    return this.options.readOnly ? { reason: `The parameter ${this.name} is read-only.` } : this.#checkValue(given);
  }

  #checkValue(given: unknown): CheckedValue {
    const refuse = (why: string) => {
      const shown = inspect(given, { maxArrayLength: 8, maxStringLength: 80, breakLength: Infinity });
      return { reason: `The parameter ${this.name} cannot be ${shown}. ${why}` };
    };
    const value = this.#convert(given);
    if (value === undefined) return refuse(`Give a value of type ${this.type}.`);
    const allowed = rangeProblem(this.#ranges, value);
    if (allowed) return refuse(`Give a value ${allowed}.`);
    const problem = this.#runValidate(value);
    return problem === undefined ? { value } : refuse(problem);
  }

  #runValidate(value: ParameterValue): string | undefined {
    const { validate } = this.options;
    try {
      const answer = validate && callHandler({}, validate, copyValue(value));
      if (isPromise(answer)) {
        // The value is refused whatever the promise brings.
        answer.catch(() => {});
        return "Its validate function is async. Make it return its answer at once.";
      }
      if (answer === false) return "The node does not allow it.";
      return typeof answer === "string" && answer !== "" ? answer : undefined;
    } catch (error) {
      return error instanceof Error ? error.message : String(error);
    }
  }
}
