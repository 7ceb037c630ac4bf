import { basename, dirname, isAbsolute, posix, relative, sep } from "node:path";
import type { FrontEnd } from "./front-end.js";
import { spellInterface } from "./ros/interface-name.js";
import type { SourceFile } from "./source-file.js";

type Paths = Map<SourceFile, string>;

/**
 * Decides the path of each file's module in the output directory, without an extension. No path leaves the directory.
 * - A `.msg`, `.srv` or `.action` file goes under its ROS name, such as `std_msgs/msg/Header`.
 * - A file that was found in a folder goes under its path from an include directory around that, or from the folder.
 * - A file that was given by name goes at the top, unless another such file has the same name.
 * - Any other file goes under the path by which it was first included.
 * - Files that would then collide go under their paths from an include directory, or from a folder that holds them all.
 */
export function outputPaths(frontEnd: FrontEnd, includeDirs: readonly string[]): Paths {
  const { inputs, diagnostics } = frontEnd;
  const paths = pathsByName(frontEnd);
  for (const [file, folder] of inputs.folderOf)
    paths.set(file, pathFrom(includeDirs.find((each) => holds(each, folder)) ?? folder, file));
  const interfaces = takeInterfaces(paths, frontEnd);
  // All files of one name move together, so that they are placed alike.
  const nameOf = (file: SourceFile) => basename(file.name).toLowerCase();
  const sharedNames = new Set(collisionsIn(paths).flat().map(nameOf));
  for (const file of paths.keys()) {
    const directory = sharedNames.has(nameOf(file)) ? includeDirs.find((each) => holds(each, file.name)) : undefined;
    if (directory !== undefined && !inputs.folderOf.has(file)) paths.set(file, pathFrom(directory, file));
  }
  const separate = (files: readonly SourceFile[]) => {
    const ancestor = commonFolder(files);
    for (const file of files) paths.set(file, pathFrom(ancestor, file));
  };
  // Packages in folders of their own stay whole.
  if (collisionsIn(paths).some((files) => files.every((file) => inputs.folderOf.has(file))))
    separate([...inputs.folderOf.keys()].filter((file) => paths.has(file)));
  for (const files of collisionsIn(paths)) separate(files);
  if (collisionsIn(paths).length > 0) separate([...paths.keys()]);
  for (const [file, path] of interfaces) paths.set(file, path);
  for (const [first, ...others] of collisionsIn(paths)) {
    const message = `it would be generated under the same name as ${first?.name}`;
    for (const { name } of others)
      diagnostics.error(name, "output-collision", message, "Rename one, or compile them to separate directories.");
  }
  return new Map(Array.from(paths, ([file, path]) => [file, stemOf(path)]));
}

/** Removes the ROS interfaces from `paths`, since they never move, and gives their own paths. */
function takeInterfaces(paths: Paths, { packages }: FrontEnd): Paths {
  const interfaces: Paths = new Map();
  for (const file of paths.keys()) {
    const name = packages.nameOf(file);
    if (!name) continue;
    interfaces.set(file, spellInterface(name));
    paths.delete(file);
  }
  return interfaces;
}

/**
 * Node reads an import as a URL and TypeScript as a path, so no spelling of `%`, `#` or `?` suits both. A name that
 * ends in `.d` would give a declaration file.
 */
function stemOf(path: string): string {
  return path.replace(/\.idl$/i, "").replace(/[%#?]|\.(?=d$)/g, "_");
}

/** The groups of files that would have one output where the file system ignores case. */
function collisionsIn(paths: Paths): SourceFile[][] {
  const groups = new Map<string, SourceFile[]>();
  for (const [file, path] of paths) {
    const stem = stemOf(path).toLowerCase();
    if (!groups.get(stem)?.push(file)) groups.set(stem, [file]);
  }
  return [...groups.values()].filter((files) => files.length > 1);
}

export function holds(folder: string, path: string): boolean {
  const inner = relative(folder, path);
  return !isAbsolute(inner) && inner.split(sep)[0] !== "..";
}

function pathFrom(folder: string, file: SourceFile): string {
  return relative(folder, file.name)
    .split(sep)
    .join("/")
    .replace(/^\w:\//, "");
}

function commonFolder(files: readonly SourceFile[]): string {
  let folder = dirname(files[0]?.absolutePath ?? "");
  for (const { name } of files) while (!holds(folder, name) && dirname(folder) !== folder) folder = dirname(folder);
  return folder;
}

function pathsByName({ units, inputs }: FrontEnd): Paths {
  const named = new Map(Array.from(inputs.roots, (root) => [root, basename(root.name)]));
  const uses = new Map<string, number>();
  for (const name of named.values()) uses.set(name.toLowerCase(), (uses.get(name.toLowerCase()) ?? 0) + 1);
  const paths = new Map([...named].filter(([, name]) => uses.get(name.toLowerCase()) === 1));
  for (const { root, includes } of units) {
    // This holds a file's include path even if it was also given directly, as its own includes are placed relative to
    // that.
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
  return new Map([...named, ...paths]);
}

/** How the module at `from` imports the one at `to`. */
export function specifier(from: string, to: string): string {
  const path = posix.relative(posix.dirname(`/${from}`), `/${to}.js`);
  return path.startsWith("../") ? path : `./${path}`;
}
