/**
 * A file or a folder by its path or URL, or text. `name` stands for the text's path in messages and outputs. A file is
 * IDL, unless its name ends in `.msg`, `.srv` or `.action`.
 */
export type IdlSource = string | URL | { readonly text: string; readonly name?: string };

/** The options of `dcps gen`. */
export interface CompileOptions {
  /** `-I`: where `#include` looks, and where ROS 2 packages are. */
  readonly includeDirs?: readonly string[];
  /** `-D`: macros by name. */
  readonly defines?: Readonly<Record<string, string | number>>;
  /** `"ts"` (the default) gives `NAME.ts`; `"js"` gives `NAME.js` and `NAME.d.ts`, and `"cjs"` those as CommonJS. */
  readonly target?: "ts" | "js" | "cjs";
  /** For types with no annotation; `"final"` unless given. */
  readonly defaultExtensibility?: "final" | "appendable";
  /** Takes the IDL that ROS 2 generates, and gives types ROS's names on the wire. A `.msg` file needs no flag. */
  readonly ros?: boolean;
  /** Makes nonstandard IDL an error, rather than a warning. */
  readonly strict?: boolean;
  /** Accepts the departures from IDL that published type sets have, such as includes with no guard. */
  readonly lenient?: boolean;
}
