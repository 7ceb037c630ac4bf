// Turns what a user gives as a type into a MessageType, ServiceType or ActionType.
import { describeValue, type RosDistro, wstringFormOf } from "../../dcps/extension.js";
import { DdsError, RETCODE_BAD_PARAMETER, TypeSupport } from "../../index.js";
import type { ActionType, MessageType, ServiceType } from "./interface-types.js";
import type {
  ActionSource,
  ConstantsOf,
  FeedbackOf,
  GivenAction,
  GivenMessage,
  GivenService,
  GoalOf,
  MessageOf,
  MessageSource,
  RequestOf,
  ResponseOf,
  ResultOf,
  ServiceSource,
  StandardActionName,
  StandardMessageName,
  StandardServiceName,
} from "./sources.js";
import { findStandard, KIND_NAMES, standardConstantsOf, standardKindOf, unknownType } from "./standard-types.js";
import { rosNameOfStruct, typeHashOf } from "./type-hash.js";
import type { InterfaceKind } from "./type-names.js";

const EXAMPLES = {
  msg: '"std_msgs/msg/String", or a generated type such as my_msgs.msg.StateTypeSupport',
  srv: '"std_srvs/srv/Trigger", or a generated type such as my_msgs.srv.Reset',
  action: '"example_interfaces/action/Fibonacci", or a generated type such as my_msgs.action.Dock',
};

const messageTypes = new WeakMap<TypeSupport, MessageType>();

function refuse(given: unknown, kind: InterfaceKind): never {
  const what = given instanceof TypeSupport ? `the message ${given.get_type_name()}` : describeValue(given);
  throw new DdsError(
    RETCODE_BAD_PARAMETER,
    `The type of ${KIND_NAMES[kind]} cannot be ${what}. Give a name such as ${EXAMPLES[kind]}.`,
  );
}

/** The MessageType of a generated or loaded type. */
export function messageTypeOf<Given extends GivenMessage>(given: Given): MessageType<MessageOf<Given>> {
  const support = given instanceof TypeSupport ? given : (given as MessageType | undefined)?.support;
  if (!(support instanceof TypeSupport) || support.model.kind !== "struct") refuse(given, "msg");
  if (wstringFormOf(support.model) === "XTypes") {
    const message = `${support.model.name} has a wstring, which ROS 2 sends in a form of its own. Compile it with --ros.`;
    throw new DdsError(RETCODE_BAD_PARAMETER, message);
  }
  const type = messageTypes.get(support) ?? {
    name: rosNameOfStruct(support.model),
    support,
    hash: typeHashOf(support.model),
  };
  messageTypes.set(support, type);
  return type as MessageType<MessageOf<Given>>;
}

function serviceTypeOf(given: GivenService): ServiceType {
  if (!given?.request || !given.response) refuse(given, "srv");
  const [request, response] = [messageTypeOf(given.request), messageTypeOf(given.response)];
  const name = request.name.replace(/_Request$/, "");
  if (request.name === `${name}_Request` && response.name === `${name}_Response`) return { name, request, response };
  const message = `${request.name} and ${response.name} are not the request and the response of one service.`;
  throw new DdsError(RETCODE_BAD_PARAMETER, `${message} Define them in a .srv file.`);
}

function actionTypeOf(given: GivenAction): ActionType {
  if (!given?.goal || !given.sendGoal) refuse(given, "action");
  const goal = messageTypeOf(given.goal);
  return {
    name: goal.name.replace(/_Goal$/, ""),
    goal,
    result: messageTypeOf(given.result),
    feedback: messageTypeOf(given.feedback),
    feedbackMessage: messageTypeOf(given.feedbackMessage),
    sendGoal: serviceTypeOf(given.sendGoal),
    getResult: serviceTypeOf(given.getResult),
  } as ActionType;
}

async function standard<Kind extends InterfaceKind>(kind: Kind, name: string) {
  const found = await findStandard(kind, name);
  if (!found) throw await unknownType(name, kind);
  return found;
}

export async function resolveMessage<Source extends string | GivenMessage>(
  source: Source,
): Promise<MessageType<MessageOf<Source>>> {
  const given = typeof source === "string" ? await standard("msg", source) : (source as GivenMessage);
  return messageTypeOf(given) as MessageType<MessageOf<Source>>;
}

export async function resolveService<Source extends string | GivenService>(
  source: Source,
): Promise<ServiceType<RequestOf<Source>, ResponseOf<Source>>> {
  const given = typeof source === "string" ? await standard("srv", source) : (source as GivenService);
  return serviceTypeOf(given) as ServiceType<RequestOf<Source>, ResponseOf<Source>>;
}

export async function resolveAction<Source extends string | GivenAction>(
  source: Source,
): Promise<ActionType<GoalOf<Source>, ResultOf<Source>, FeedbackOf<Source>>> {
  const given = typeof source === "string" ? await standard("action", source) : (source as GivenAction);
  return actionTypeOf(given) as ActionType<GoalOf<Source>, ResultOf<Source>, FeedbackOf<Source>>;
}

/** The standard message with that name, which may be the one on the wire. It is undefined if there is none. */
export async function findStandardMessage(name: string, distro?: RosDistro): Promise<MessageType | undefined> {
  const found = await findStandard("msg", name, distro);
  return found && messageTypeOf(found);
}

/** What `rosType` gives for a source. */
export type RosType<Source> = Source extends StandardMessageName
  ? MessageType<MessageOf<Source>> & { readonly constants: ConstantsOf<Source> }
  : Source extends GivenMessage
    ? MessageType<MessageOf<Source>>
    : Source extends StandardServiceName | GivenService
      ? ServiceType<RequestOf<Source>, ResponseOf<Source>>
      : Source extends StandardActionName | GivenAction
        ? ActionType<GoalOf<Source>, ResultOf<Source>, FeedbackOf<Source>>
        : never;

/**
 * The name, TypeSupport and hash of a message, or of each message of a service or an action. `source` is a standard
 * type's name, or a generated or loaded type. A message that is given by name also has its `constants`.
 */
export function rosType<Source extends MessageSource | ServiceSource | ActionSource>(
  source: Source,
): Promise<RosType<Source>>;
export async function rosType(source: string | GivenMessage | GivenService | GivenAction): Promise<object> {
  if (typeof source !== "string") {
    if (Object.hasOwn(Object(source), "goal")) return actionTypeOf(source as GivenAction);
    return Object.hasOwn(Object(source), "request")
      ? serviceTypeOf(source as GivenService)
      : messageTypeOf(source as GivenMessage);
  }
  const kind = await standardKindOf(source);
  if (!kind) throw await unknownType(source);
  if (kind !== "msg") return kind === "srv" ? resolveService(source) : resolveAction(source);
  const message = await resolveMessage(source);
  return { ...message, constants: await standardConstantsOf(message.name) };
}
