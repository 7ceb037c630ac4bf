export type InterfaceKind = "msg" | "srv" | "action";

const WIRE_NAME = /^(\w+)::(?:(msg|srv|action)::)?dds_::(\w+)_$/;
const NAME = /^(\w+)(?:\/|::)(?:(msg|srv|action)(?:\/|::))?(\w+)$/;

/**
 * A type's name in the form `std_msgs/msg/String`, from that, `std_msgs/String`, the IDL name or the name on the wire.
 * `kind` applies if the name has none. It is undefined for a name of any other form.
 */
export function fullTypeName(name: string, kind: InterfaceKind = "msg"): string | undefined {
  const [, ownPackage, ownKind = kind, type] = WIRE_NAME.exec(name) ?? NAME.exec(name) ?? [];
  return type && `${ownPackage}/${ownKind}/${type}`;
}
