import { basename, dirname, posix, relative, sep } from "node:path";
import type { Unit } from "./emit/unit.js";
import type { SourceFile } from "./source-file.js";

/**
 * Where each file's module goes in the output directory, with no extension: a file that was named goes at the top,
 * and an included one under the path by which it was first included. So does a file that was named, if
 * another has its name. No path leaves the directory.
 */
export function outputPaths(units: readonly Unit[]): Map<SourceFile, string> {
  const named = new Map(units.map(({ root }) => [root, basename(root.name)]));
  const uses = new Map<string, number>();
  for (const name of named.values()) uses.set(name.toLowerCase(), (uses.get(name.toLowerCase()) ?? 0) + 1);
  const paths = new Map([...named].filter(([, name]) => uses.get(name.toLowerCase()) === 1));
  for (const { root, includes } of units) {
    // The path that a file is included by, even where it was also named: the files beside it are placed from there.
    const included = new Map([[root, basename(root.name)]]);
    for (const [file, own] of included) {
      for (const { file: target, path, beside } of includes.get(file) ?? []) {
        if (included.has(target)) continue;
        let place = posix.join(beside && !posix.isAbsolute(path) ? posix.dirname(own) : "", path);
        if (/^(\.\.\/|\/|\w:)/.test(place)) place = relative(dirname(root.name), target.name).split(sep).join("/");
        included.set(target, place.replace(/^(\.\.\/|\w:\/)+/, ""));
      }
    }
    for (const [file, path] of included) if (file !== root && !paths.has(file)) paths.set(file, path);
  }
  // Node reads an import as a URL and TypeScript as a path, so no spelling of `%`, `#` or `?` suits both.
  return new Map(
    [...named, ...paths].map(([file, path]) => [file, path.replace(/\.idl$/i, "").replace(/[%#?]/g, "_")]),
  );
}

/** How the module at `from` imports the one at `to`. */
export function specifier(from: string, to: string): string {
  const path = posix.relative(posix.dirname(`/${from}`), `/${to}.js`);
  return path.startsWith("../") ? path : `./${path}`;
}
