// ROS 2 calls a message, a service or an action an interface.

export type InterfaceKind = "msg" | "srv" | "action";

export interface InterfaceName {
  readonly package: string;
  readonly kind: InterfaceKind;
  readonly type: string;
}

/** The suffix of the struct that each section of a file becomes. */
export const SECTION_SUFFIXES: Readonly<Record<InterfaceKind, readonly string[]>> = {
  msg: [""],
  srv: ["_Request", "_Response"],
  action: ["_Goal", "_Result", "_Feedback"],
};

/** What rosidl allows for the name of a package or a field. */
export const SNAKE_CASE = /^[a-z][a-z\d]*(?:_[a-z\d]+)*$/;
export const TYPE_NAME = /^[A-Z][A-Za-z\d]*$/;

/** The kind of a `.msg`, `.srv` or `.action` file, and undefined for any other. */
export function interfaceKindOf(path: string): InterfaceKind | undefined {
  return /\.(msg|srv|action)$/i.exec(path)?.[1]?.toLowerCase() as InterfaceKind | undefined;
}

/** As in `std_msgs/msg/Header`. */
export function spellInterface(name: InterfaceName): string {
  return `${name.package}/${name.kind}/${name.type}`;
}

/** The interface that ROS's IDL means by an include path such as `std_msgs/msg/Header.idl`. */
export function interfaceIncludedAs(path: string): InterfaceName | undefined {
  const [, ownPackage, kind, type] = /^(\w+)\/(msg|srv|action)\/(\w+)\.idl$/.exec(path) ?? [];
  return ownPackage && type ? { package: ownPackage, kind: kind as InterfaceKind, type } : undefined;
}
