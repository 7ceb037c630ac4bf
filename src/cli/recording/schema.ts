import type { TypeSupport } from "../../cdr/type-support.js";
import { withRosHash } from "../discover-type.js";
import type { SchemaText } from "./mcap-output.js";
import { omgidlSchemaOf } from "./omgidl-schema.js";
import { ros2msgSchemaOf } from "./ros2msg-schema.js";

/** The type as other programs read it. A `.msg` file can describe only a type that is final throughout. */
export function schemaOf(topicName: string, type: TypeSupport): SchemaText {
  const { model, codec } = type;
  const isMessage = model.kind === "struct" && codec.defaultEncoding === "XCDR1" && withRosHash(topicName, type).ros;
  return isMessage ? ros2msgSchemaOf(model) : omgidlSchemaOf(model);
}
