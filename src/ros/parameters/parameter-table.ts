import type { PartialInput } from "../../cdr/index.js";
import {
  checkPrecondition,
  copyValue,
  excludeFromUndelivered,
  ignoreDeleted,
  servicesOf,
} from "../../dcps/extension.js";
import { type DataWriter, DdsError, RETCODE_BAD_PARAMETER } from "../../index.js";
import { rosTopicName } from "../names.js";
import type { NodeEndpoints } from "../node-endpoints.js";
import { rosQos } from "../profiles.js";
import type { RunningHandlers } from "../running-handlers.js";
import { writePartial } from "../topics/publisher.js";
import type { MessageOf, MessageType } from "../types/index.js";
import { Declaration, type ParameterOptions } from "./declaration.js";
import type { ParameterType, ParameterValue } from "./values.js";

type Event = MessageOf<"rcl_interfaces/msg/ParameterEvent">;

/** A parameter of this node. */
export interface Parameter<Value> {
  readonly name: string;
  readonly type: ParameterType;
  /** The present value. An array is a copy. */
  get(): Value;
  /** Changes it as `ros2 param set` would. A value that is refused is BAD_PARAMETER, with the reason. */
  set(value: Value): void;
}

/** A node's parameters. Each change is published on `/parameter_events`. */
export class ParameterTable {
  readonly declarations = new Map<string, Declaration>();
  readonly #events: DataWriter<Event>;

  constructor(
    private readonly endpoints: NodeEndpoints,
    readonly nodeName: string,
    private readonly eventType: MessageType<Event>,
    private readonly handlers: RunningHandlers,
  ) {
    this.#events = endpoints.createWriter(rosTopicName("/parameter_events"), eventType, rosQos("parameter_events"));
    excludeFromUndelivered(this.#events);
  }

  declare(name: string, first: unknown, options: ParameterOptions<ParameterValue>): Parameter<ParameterValue> {
    checkPrecondition(!this.declarations.has(name), `The parameter ${name} is declared already. Use that one.`);
    const declaration = new Declaration(name, first, options);
    this.#publish({ new_parameters: [declaration.message] });
    this.declarations.set(name, declaration);
    return {
      name,
      type: declaration.type,
      get: () => copyValue(declaration.value),
      set: (value) => {
        const reason = this.setAll([[name, value]]);
        if (reason !== undefined) throw new DdsError(RETCODE_BAD_PARAMETER, reason);
      },
    };
  }

  /** Makes all of the changes, or none and gives the reason. */
  setAll(changes: readonly (readonly [name: string, value: unknown])[]): string | undefined {
    const accepted = new Map<Declaration, ParameterValue>();
    for (const [name, value] of changes) {
      const declaration = this.declarations.get(name);
      if (!declaration) return `The node ${this.nodeName} has not declared the parameter ${name}.`;
      const checked = declaration.checkChange(value);
      if (checked.reason !== undefined) return checked.reason;
      accepted.set(declaration, checked.value);
    }
    if (accepted.size > 0) this.#apply(accepted);
    return undefined;
  }

  /** All values change before any callback is called, so that none sees half of an atomic change. */
  #apply(accepted: ReadonlyMap<Declaration, ParameterValue>): void {
    const changes = Array.from(accepted, ([declaration, value]) => ({
      declaration,
      value,
      previous: declaration.value,
    }));
    for (const { declaration, value } of changes) declaration.value = value;
    this.#publish({ changed_parameters: changes.map(({ declaration }) => declaration.message) });
    for (const { declaration, value, previous } of changes) {
      const { onChange } = declaration.options;
      if (onChange) this.handlers.run(onChange, copyValue(value), previous);
    }
  }

  #publish(event: PartialInput<Event>): void {
    const { participant } = this.endpoints;
    const message = { stamp: participant.get_current_time(), node: this.nodeName, ...event };
    writePartial(this.#events, this.eventType, message).catch(ignoreDeleted).catch(servicesOf(participant).reportError);
  }
}
