import { defineType, importType, type TypeSupport } from "../../cdr/index.js";

/**
 * Jazzy's `sensor_msgs/msg/Range`, made to read Humble's too. That lacks the last field, `variance`, whose value for
 * "unknown" is 0. The other way needs nothing, since ROS ignores what follows the fields that it knows.
 */
export function rangeOfBothDistros<Range>(
  jazzy: TypeSupport<Range & { variance: number }, object>,
  humble: TypeSupport<Range, object>,
): TypeSupport<Range & { variance: number }, object> {
  const [model, write] = importType(jazzy, "struct");
  const [, , readShared] = importType(humble, "struct");
  return defineType(model, {
    write,
    read: (cdr) => ({ ...readShared(cdr), variance: cdr.more() ? cdr.float32() : 0 }),
  });
}
