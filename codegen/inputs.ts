import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { DdsError, RETCODE_BAD_PARAMETER } from "../src/base/errors.js";
import { describeValue } from "../src/cdr/describe.js";
import type { Diagnostics } from "./diagnostics.js";
import { LIMITS } from "./limits.js";
import type { IdlSource } from "./options.js";
import { interfaceKindOf } from "./ros/interface-name.js";
import { SourceFile, type SourceFiles } from "./source-file.js";

/** The files that were given to the compiler, by name, as text or in a folder. */
export class Inputs {
  /** In the order given. */
  readonly roots = new Set<SourceFile>();
  readonly folders: string[] = [];
  /** The folder in which each file was found. */
  readonly folderOf = new Map<SourceFile, string>();
  readonly #files: SourceFiles;
  readonly #diagnostics: Diagnostics;
  readonly #ros: boolean;
  #entries = 0;

  constructor(files: SourceFiles, diagnostics: Diagnostics, ros = false) {
    this.#ros = ros;
    this.#files = files;
    this.#diagnostics = diagnostics;
  }

  add(source: IdlSource): void {
    const given = source instanceof URL ? fileURLToPath(source) : source;
    if (typeof given !== "string") this.roots.add(this.#fromText(given));
    else if (this.#files.isFolder(given)) this.#addFolder(given);
    else this.#addFile(given);
  }

  #addFile(path: string, folder?: string): void {
    const file = this.#files.read(path, path);
    if (!file) return;
    this.roots.add(file);
    if (folder !== undefined && !this.folderOf.has(file)) this.folderOf.set(file, folder);
  }

  #addFolder(folder: string): void {
    this.folders.push(folder);
    const found = this.#filesIn(folder, new Set());
    const idl = new Set(found.filter((path) => /\.idl$/i.test(path)));
    // An installed ROS package has IDL for each interface, and Humble's has a .msg for each half of a service too.
    const isRepeat = (path: string) =>
      idl.has(path.replace(/\w+$/, "idl")) || /_(Request|Response|Event)\.msg$/.test(path);
    const takesInterfaces = this.#ros || idl.size === 0;
    const paths = found.filter(
      (path) => idl.has(path) || (takesInterfaces && interfaceKindOf(path) && !isRepeat(path)),
    );
    if (paths.length === 0)
      this.#diagnostics.error(
        folder,
        "unreadable",
        `${folder} holds no .idl file, and no .msg, .srv or .action file`,
        "Check the path.",
      );
    for (const path of paths) this.#addFile(path, folder);
  }

  /** Links are followed, as ROS 2 installs its files as links. `visited` keeps a circle of links from being endless. */
  #filesIn(folder: string, visited: Set<string>): string[] {
    let names: string[];
    try {
      const { dev, ino } = statSync(folder, { bigint: true });
      if (visited.has(`${dev} ${ino}`)) return [];
      visited.add(`${dev} ${ino}`);
      names = readdirSync(folder).sort();
    } catch (error) {
      const message = `${folder} cannot be read (${(error as NodeJS.ErrnoException).code})`;
      this.#diagnostics.error(folder, "unreadable", message, "Check its permissions.");
      return [];
    }
    this.#files.paths.add(folder);
    this.#entries += names.length;
    if (this.#entries > LIMITS.folderEntries) {
      const message = `the folders have more than ${LIMITS.folderEntries} entries`;
      this.#diagnostics.fatal(folder, message, "Name only the folders that hold IDL.");
    }
    return names
      .filter((name) => !name.startsWith(".") && name !== "node_modules")
      .map((name) => join(folder, name))
      .flatMap((path) => (this.#files.isFolder(path) ? this.#filesIn(path, visited) : path));
  }

  #fromText(source: Exclude<IdlSource, string | URL>): SourceFile {
    if (typeof source?.text !== "string") {
      throw new DdsError(
        RETCODE_BAD_PARAMETER,
        `An IDL source is a path, a URL or { text }, not ${describeValue(source)}.`,
      );
    }
    const { text, name = "types.idl" } = source;
    const misplaced = Object.keys(source).find((field) => field !== "text" && field !== "name");
    if (misplaced !== undefined) {
      const message = `An IDL source has text and name, but no ${describeValue(misplaced)}. Options are the next argument.`;
      throw new DdsError(RETCODE_BAD_PARAMETER, message);
    }
    if (text.length > LIMITS.fileBytes)
      this.#diagnostics.fatal(name, `the text is larger than ${LIMITS.fileBytes} bytes`, "Split it.");
    return new SourceFile(name, text);
  }
}
