// ROS 2 sends a `wstring` as a count of UTF-16 code units, and then four bytes for each, under all of its middlewares.
// The form goes by the name of the sample's type, so that a model which was stored or sent to a peer keeps it.
import type { TypeFunctions } from "./define-type.js";

/** Whether this is a name that ROS 2 gives a type on the wire, such as `std_msgs::msg::dds_::String_`. */
export function isRosTypeName(name: string): boolean {
  return /(^|::)dds_::\w+_$/.test(name);
}

function inRosForm<Result>(cdr: { hasRosWstrings: boolean }, work: () => Result): Result {
  cdr.hasRosWstrings = true;
  try {
    return work();
  } finally {
    cdr.hasRosWstrings = false;
  }
}

/** The same functions, but with ROS 2's `wstring` in samples. Keys keep the standard's form, as ROS 2 sends none. */
export function withRosWstrings<T, Key>(functions: TypeFunctions<T, Key>): TypeFunctions<T, Key> {
  return {
    ...functions,
    write: (cdr, value, label) => inRosForm(cdr, () => functions.write(cdr, value, label)),
    read: (cdr) => inRosForm(cdr, () => functions.read(cdr)),
  };
}
