import type { CaseContext } from "./case-context.js";

/** Collects the library's warnings about a topic. */
export function warningsAbout(t: CaseContext, topicName: string): string[] {
  const messages: string[] = [];
  const listener = ({ message }: Error) => void (message.includes(`"${topicName}"`) && messages.push(message));
  process.on("warning", listener);
  t.defer(() => process.off("warning", listener));
  return messages;
}
