import { basename, dirname, posix, relative, sep } from "node:path";
import type { Unit } from "./emit/unit.js";
import type { SourceFile } from "./source-file.js";

/**
 * Where each file's module goes in the output directory, with no extension: a file that was named goes at the top,
 * and an included one under the path by which it was first included. No path leaves the directory.
 */
export function outputPaths(units: readonly Unit[]): Map<SourceFile, string> {
  const paths = new Map(units.map(({ root }) => [root, basename(root.name)]));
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
    for (const [file, path] of included) if (!paths.has(file)) paths.set(file, path);
  }
  return new Map(Array.from(paths, ([file, path]) => [file, path.replace(/\.idl$/i, "")]));
}

/** How the module at `from` imports the one at `to`. A specifier is a URL, so `#`, `?` and `%` are escaped. */
export function specifier(from: string, to: string): string {
  const path = posix.relative(posix.dirname(`/${from}`), `/${to}.js`).replace(/[%#?]/g, encodeURIComponent);
  return path.startsWith("../") ? path : `./${path}`;
}
