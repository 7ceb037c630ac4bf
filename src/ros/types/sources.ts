// The ways to give a type to a node, and the TypeScript types of the samples that follow from each.
import type { TypeSupport } from "../../index.js";
import type * as standard from "./generated/jazzy.js";
import type { MessageType } from "./interface-types.js";

/** A table by full names, with each entry of the `Kind` also under its short name: `std_msgs/String`. */
type WithShortNames<Table, Kind extends string> = Table & {
  [Name in keyof Table as Name extends `${infer Package}/${Kind}/${infer Type}`
    ? `${Package}/${Type}`
    : never]: Table[Name];
};
type Messages = WithShortNames<typeof standard.MESSAGES, "msg">;
type Services = WithShortNames<typeof standard.SERVICES, "srv">;
type Actions = WithShortNames<typeof standard.ACTIONS, "action">;
type Constants = WithShortNames<typeof standard.CONSTANTS, "msg">;

export type StandardMessageName = keyof Messages;
export type StandardServiceName = keyof Services;
export type StandardActionName = keyof Actions;

export type GivenMessage = TypeSupport<unknown, unknown> | MessageType;

export interface GivenService {
  readonly request: GivenMessage;
  readonly response: GivenMessage;
}

export interface GivenAction {
  readonly goal: GivenMessage;
  readonly result: GivenMessage;
  readonly feedback: GivenMessage;
  readonly feedbackMessage: GivenMessage;
  readonly sendGoal: GivenService;
  readonly getResult: GivenService;
}

/** A standard message's name, or a message that `dcps gen`, `loadTypes` or `rosType` gives. */
export type MessageSource = StandardMessageName | GivenMessage;
/** A standard service's name, or a service that `dcps gen`, `loadTypes` or `rosType` gives. */
export type ServiceSource = StandardServiceName | GivenService;
/** A standard action's name, or an action that `dcps gen`, `loadTypes` or `rosType` gives. */
export type ActionSource = StandardActionName | GivenAction;

type Lookup<Source, Table> = Source extends keyof Table ? Table[Source] : Source;
type SampleOf<Given> = Given extends { deserialize(bytes: Uint8Array): infer T }
  ? T
  : Given extends { support: { deserialize(bytes: Uint8Array): infer T } }
    ? T
    : unknown;
type PartOf<Given, Part extends string> = Given extends Record<Part, infer Message> ? SampleOf<Message> : unknown;

/** A sample of a message type: `MessageOf<"std_msgs/msg/String">` is `{ data: string }`. */
export type MessageOf<Source> = SampleOf<Lookup<Source, Messages>>;
/** A request of a service type. */
export type RequestOf<Source> = PartOf<Lookup<Source, Services>, "request">;
/** A response of a service type. */
export type ResponseOf<Source> = PartOf<Lookup<Source, Services>, "response">;
/** A goal of an action type. */
export type GoalOf<Source> = PartOf<Lookup<Source, Actions>, "goal">;
/** A result of an action type. */
export type ResultOf<Source> = PartOf<Lookup<Source, Actions>, "result">;
/** The feedback of an action type. */
export type FeedbackOf<Source> = PartOf<Lookup<Source, Actions>, "feedback">;
export type ConstantsOf<Name> = Name extends keyof Constants ? Constants[Name] : Record<never, never>;
