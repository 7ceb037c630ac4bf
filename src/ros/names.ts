import { inspect } from "node:util";
import { checkArgument } from "../dcps/extension.js";
import { DdsError, RETCODE_BAD_PARAMETER } from "../index.js";

const TOKEN = /^[A-Za-z_]\w*$/;
const MAX_DDS_NAME_LENGTH = 255;
/** What is put around a full name, to make the longest DDS topic name that comes of it. */
const LONGEST_ADDITIONS = {
  topic: "rt",
  service: "rqRequest",
  action: "rq/_action/cancel_goalRequest",
  node: "rq/set_parameters_atomicallyRequest",
};
export type NameKind = keyof typeof LONGEST_ADDITIONS;
const TYPE_NAME = /^([A-Za-z]\w*)(?:(?:\/|::)(msg|srv|action))?(?:\/|::)([A-Za-z]\w*)$/;

/**
 * The DDS topic that carries a ROS 2 topic: `"/chatter"` gives `"rt/chatter"`.
 * A name with no leading slash is relative to `namespace`, as it is to a node's.
 */
export function rosTopicName(name: string, namespace = "/"): string {
  const tokens = tokensOf(name, "topic name");
  const prefix = name.startsWith("/") || namespace === "/" || namespace === "" ? [] : tokensOf(namespace, "namespace");
  return ["rt", ...prefix, ...tokens].join("/");
}

/** A node's name and namespace, which relative names start from. */
export class NodeName {
  readonly namespace: string;
  readonly fullName: string;

  /** As in rcl, the namespace may lack its leading slash. */
  constructor(
    readonly name: string,
    namespace: string,
  ) {
    const wanted = 'one word of letters, digits and underscores that starts with no digit, as in "talker"';
    checkArgument(typeof name === "string" && TOKEN.test(name), "The node's name", name, wanted);
    const tokens = namespace === "/" || namespace === "" ? [] : tokensOf(namespace, "namespace");
    this.namespace = `/${tokens.join("/")}`;
    this.fullName = `/${[...tokens, name].join("/")}`;
    checkLength(this.fullName, "node");
  }

  /** The full name of a topic, service or action. `~` stands for the node's full name. */
  resolve(name: string, kind: NameKind): string {
    const expanded = typeof name === "string" ? name.replace(/^~(?=\/|$)/, this.fullName) : name;
    const path = tokensOf(expanded, `${kind} name`).join("/");
    const fullName = expanded.startsWith("/") || this.namespace === "/" ? `/${path}` : `${this.namespace}/${path}`;
    checkLength(fullName, kind);
    return fullName;
  }
}

function checkLength(fullName: string, kind: NameKind): void {
  const room = MAX_DDS_NAME_LENGTH - LONGEST_ADDITIONS[kind].length;
  checkArgument(fullName.length <= room, `The ${kind}'s full name`, fullName, `at most ${room} characters`);
}

/**
 * The DDS name of a ROS 2 type: `"std_msgs/msg/String"` gives `"std_msgs::msg::dds_::String_"`.
 * So do `"std_msgs/String"` and the IDL name, `"std_msgs::msg::String"`.
 */
export function rosTypeName(name: string): string {
  const [, ownPackage, kind = "msg", type] = (typeof name === "string" && TYPE_NAME.exec(name)) || [];
  if (type !== undefined) return `${ownPackage}::${kind}::dds_::${type}_`;
  throw new DdsError(
    RETCODE_BAD_PARAMETER,
    `${inspect(name)} is not a ROS 2 type name. Give package/msg/Type, as in "std_msgs/msg/String".`,
  );
}

function tokensOf(name: string, what: string): string[] {
  const tokens = typeof name === "string" ? name.replace(/^\//, "").split("/") : [""];
  if (tokens.every((token) => TOKEN.test(token))) return tokens;
  throw new DdsError(
    RETCODE_BAD_PARAMETER,
    `${inspect(name)} is not a ROS 2 ${what}. Give words of letters, digits and underscores, none starting with ` +
      'a digit, with single slashes between them, as in "/robot_1/scan". Only a node expands a leading "~/".',
  );
}
