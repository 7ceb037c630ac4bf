// ROS 2 sends a `wstring` as a count of UTF-16 code units, and then four bytes for each, under all of its middlewares.
import type { TypeFunctions } from "./define-type.js";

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
