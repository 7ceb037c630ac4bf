import { useMemo } from "preact/hooks";
import { matches } from "./format.js";
import { Events, Search, Switch } from "./parts.js";
import type { LogEntry } from "./protocol.js";

const MAX_SHOWN = 200;

export function LogView({ log, parameters }: { log: LogEntry[]; parameters: URLSearchParams }) {
  return useMemo(() => {
    const entries = log
      .filter(({ kind }) => !parameters.has("trouble") || (kind !== "joined" && kind !== "left"))
      .filter(({ kind, text, topic }) => matches(parameters.get("search") ?? "", [kind, text, topic?.name]));
    return (
      <div class="view">
        <h1 class="unseen">Log</h1>
        <div class="toolbar">
          <Search label="Search the log" parameters={parameters} />
          <Switch label="Only losses and liveliness" name="trouble" parameters={parameters} />
        </div>
        <section class="card scrolling" aria-label="Events">
          <Events entries={entries} count={MAX_SHOWN} />
        </section>
        <p class="note">
          {entries.length > MAX_SHOWN && `These are the newest ${MAX_SHOWN} of ${entries.length}. Search for others. `}A
          writer that asserts its liveliness only by writing is followed while its topic is open, or in the table.
        </p>
      </div>
    );
  }, [log, parameters]);
}
