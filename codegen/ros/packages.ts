import { readdirSync } from "node:fs";
import { basename, dirname, extname, join, resolve } from "node:path";
import { parseXml, XmlElement, XmlError } from "@rgrove/parse-xml";
import type { RosDistro } from "../../src/base/ros-distro.js";
import { type Diagnostics, quote } from "../diagnostics.js";
import { STANDARD_DEFINITIONS } from "../generated/standard-definitions.js";
import { SourceFile, type SourceFiles, type Span } from "../source-file.js";
import {
  type InterfaceName,
  interfaceKindOf,
  SECTION_SUFFIXES,
  SNAKE_CASE,
  spellInterface,
  TYPE_NAME,
} from "./interface-name.js";

/** How far below an include directory a package may be. A workspace has it in `install/NAME/share/NAME`. */
const PACKAGE_DEPTH = 4;
const KINDS = Object.keys(SECTION_SUFFIXES);

const stemOf = (path: string) => basename(path, extname(path));

/** Knows which package each ROS interface is in, and finds the file of one by its name. */
export class RosPackages {
  readonly #given: readonly SourceFile[];
  readonly #includeDirs: readonly string[];
  readonly #standardTexts: Readonly<Record<string, string>>;
  readonly #files: SourceFiles;
  readonly #diagnostics: Diagnostics;
  readonly #standardFiles = new Map<string, SourceFile>();
  readonly #names = new Map<SourceFile, InterfaceName | undefined>();
  #givenByName: Map<string, SourceFile> | undefined;
  #folders: Map<string, Set<string>> | undefined;

  constructor(
    given: Iterable<SourceFile>,
    includeDirs: readonly string[],
    distro: RosDistro,
    files: SourceFiles,
    diagnostics: Diagnostics,
  ) {
    this.#given = [...given];
    this.#includeDirs = includeDirs;
    this.#standardTexts = { ...STANDARD_DEFINITIONS.jazzy, ...STANDARD_DEFINITIONS[distro] };
    this.#files = files;
    this.#diagnostics = diagnostics;
  }

  /** The name of a `.msg`, `.srv` or `.action` file's interface. One that ROS would refuse is reported instead. */
  nameOf(file: SourceFile): InterfaceName | undefined {
    if (!this.#names.has(file)) this.#names.set(file, this.#checkedName(file));
    return this.#names.get(file);
  }

  /** Looks among the files given, then in their packages and the include directories, then among the standard ones. */
  find(name: InterfaceName, at: Span): SourceFile | undefined {
    this.#givenByName ??= new Map(
      this.#given.flatMap((file) => {
        const own = this.nameOf(file);
        return own ? [[spellInterface(own), file]] : [];
      }),
    );
    const given = this.#givenByName.get(spellInterface(name));
    if (given) return given;
    // An installed package has both forms, and its IDL includes the IDL of others.
    const path = this.#foldersOf(name)
      .flatMap((folder) => ["idl", name.kind].map((extension) => join(folder, `${name.type}.${extension}`)))
      .find((candidate) => this.#files.exists(candidate));
    return path === undefined ? this.#standardFile(name) : this.#files.read(path, at);
  }

  /** What to do about a message that `find` does not find. */
  remedyFor(name: InterfaceName): string {
    const folders = this.#foldersOf(name);
    const own = folders.flatMap((folder) =>
      this.#entriesOf(folder).filter((entry) => interfaceKindOf(entry) === "msg"),
    );
    const standard = Object.keys(this.#standardTexts).flatMap((each) =>
      each.includes("/msg/") ? each.replace("/msg/", "/") : [],
    );
    const candidates = [...own.map((entry) => `${name.package}/${stemOf(entry)}`), ...standard];
    const typed = `${name.package}/${name.type}`;
    if (folders.length === 0)
      return this.#diagnostics.suggest(typed, candidates, "Name its package's folder, or add it with -I.");
    // ROS 1 took `Header` for that of std_msgs.
    const namesake = standard.find((each) => basename(each) === name.type);
    if (namesake) return `Did you mean ${quote(namesake)}?`;
    return this.#diagnostics.suggest(typed, candidates, `Add ${name.type}.msg to its package.`);
  }

  #checkedName(file: SourceFile): InterfaceName | undefined {
    const kind = interfaceKindOf(file.name);
    if (!kind) return undefined;
    const [ownPackage, type] = [this.#packageAround(dirname(file.name)), stemOf(file.name)];
    if (ownPackage === undefined) return undefined;
    if (!TYPE_NAME.test(type)) {
      const help = `Name the file with a capital, then letters and digits, as in RobotState.${kind}.`;
      return this.#diagnostics.error(file.name, "bad-name", `${quote(type)} cannot be the name of a ROS 2 type`, help);
    }
    if (SNAKE_CASE.test(ownPackage)) return { package: ownPackage, kind, type };
    const help = `Put the file in a folder such as robot_msgs/${kind}, or give the package's name in its package.xml.`;
    return this.#diagnostics.error(file.name, "bad-name", `${quote(ownPackage)} cannot be the name of a package`, help);
  }

  /** The name of the package whose interfaces are in `folder`. It is undefined once an error is reported. */
  #packageAround(folder: string): string | undefined {
    const parent = join(folder, "..");
    const isKindFolder = KINDS.includes(basename(resolve(folder)));
    const hasManifest = (each: string) => this.#files.exists(join(each, "package.xml"));
    return this.#packageIn(isKindFolder || (!hasManifest(folder) && hasManifest(parent)) ? parent : folder);
  }

  #packageIn(root: string): string | undefined {
    const path = join(root, "package.xml");
    if (!this.#files.exists(path)) return basename(resolve(root));
    const manifest = this.#files.read(path, path);
    if (!manifest) return undefined;
    try {
      const elements = parseXml(manifest.text.trimStart()).root?.children.filter((node) => node instanceof XmlElement);
      const name = elements?.find((element) => element.name === "name")?.text.trim();
      return name ?? this.#diagnostics.error(path, "bad-name", "the package has no name", "Add <name> to <package>.");
    } catch (error) {
      if (!(error instanceof XmlError)) throw error;
      return this.#diagnostics.error(path, "syntax", error.message.replace(/\n.*/s, ""), "Correct the XML.");
    }
  }

  /** The folders that may hold an interface. */
  #foldersOf(name: InterfaceName): string[] {
    this.#folders ??= this.#findFolders();
    return [...(this.#folders.get(name.package) ?? [])].flatMap((folder) => [join(folder, name.kind), folder]);
  }

  #findFolders(): Map<string, Set<string>> {
    const folders = new Map<string, Set<string>>();
    const add = (name: string | undefined, ...paths: string[]) => {
      if (name !== undefined) folders.set(name, new Set([...(folders.get(name) ?? []), ...paths]));
    };
    for (const folder of new Set(this.#given.map(({ name }) => dirname(name))))
      add(this.#packageAround(folder), KINDS.includes(basename(resolve(folder))) ? join(folder, "..") : folder);
    const visit = (folder: string, depth: number) => {
      const entries = this.#entriesOf(folder);
      // colcon marks its build and install folders so, and their copies may be stale.
      if (depth > 0 && entries.includes("COLCON_IGNORE")) return;
      const hasInterfaces = entries.some((entry) => KINDS.includes(entry));
      if (hasInterfaces) add(this.#packageIn(folder), folder);
      else if (depth === 0 && entries.some(interfaceKindOf)) add(this.#packageAround(folder), folder);
      if (depth === PACKAGE_DEPTH || entries.includes("package.xml")) return;
      for (const entry of entries) visit(join(folder, entry), depth + 1);
    };
    for (const directory of this.#includeDirs) visit(directory, 0);
    return folders;
  }

  /** What cannot be listed holds no package. */
  #entriesOf(folder: string): string[] {
    if (!this.#files.isFolder(folder)) return [];
    try {
      return readdirSync(folder)
        .filter((name) => !name.startsWith(".") && name !== "node_modules")
        .sort();
    } catch {
      return [];
    }
  }

  #standardFile(name: InterfaceName): SourceFile | undefined {
    const spelt = spellInterface(name);
    const text = this.#standardTexts[spelt];
    if (text === undefined) return undefined;
    const file = this.#standardFiles.get(spelt) ?? new SourceFile(`${spelt}.${name.kind}`, text);
    this.#standardFiles.set(spelt, file);
    this.#names.set(file, name);
    return file;
  }
}
