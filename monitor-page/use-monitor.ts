import { useEffect, useRef, useState } from "preact/hooks";
import { escapeControls } from "../src/base/escape.js";
import type { Answer, Query } from "./protocol.js";

const POLL_MS = 400;
const TIMEOUT_MS = 4000;
const MAX_LOG_ENTRIES = 2000;

export interface MonitorState {
  /** The last answer, with the domain and the log that earlier ones gave. */
  readonly answer?: Answer;
  readonly isConnected: boolean;
}

/** Every text is escaped as it arrives, so that no view can forget to. */
async function ask(query: Query, signal: AbortSignal): Promise<Answer> {
  const parameters = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  const response = await fetch(`state?${parameters}`, { signal });
  return JSON.parse(await response.text(), (_, value) => (typeof value === "string" ? escapeControls(value) : value));
}

function merge(known: Answer | undefined, answer: Answer): Answer {
  if (known?.session !== answer.session) return answer;
  const log = answer.log.length > 0 ? [...known.log, ...answer.log].slice(-MAX_LOG_ENTRIES) : known.log;
  return { ...answer, domain: answer.domain ?? known.domain, log };
}

/** Keeps asking the monitor about `interest`. A hidden page does not ask, so the monitor unsubscribes. */
export function useMonitor(interest: Query): MonitorState {
  const [state, setState] = useState<MonitorState>({ isConnected: true });
  const known = useRef<Answer>();
  useEffect(() => {
    const ended = new AbortController();
    let timer: number | undefined;
    const poll = async () => {
      if (!document.hidden) {
        const { session, domain, log } = known.current ?? {};
        const query = { ...interest, session, version: domain?.version.toString(), logged: log?.at(-1)?.id.toString() };
        const signal = AbortSignal.any([ended.signal, AbortSignal.timeout(TIMEOUT_MS)]);
        const answer = await ask(query, signal).catch(() => undefined);
        if (ended.signal.aborted) return;
        if (answer) known.current = merge(known.current, answer);
        setState({ answer: known.current, isConnected: answer !== undefined });
      }
      timer = setTimeout(poll, POLL_MS);
    };
    void poll();
    return () => {
      ended.abort();
      clearTimeout(timer);
    };
  }, [JSON.stringify(interest)]);
  return state;
}
