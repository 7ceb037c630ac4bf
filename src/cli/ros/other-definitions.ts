// Keeps a command from exchanging samples with an endpoint that has another definition of its type, under the same name.
import { escapeControls } from "../../base/escape.js";
import type { MessageType } from "../../ros/types/index.js";
import { CommandFailure } from "../command-failure.js";
import type { DomainSnapshot, Endpoint } from "../domain-snapshot.js";
import { ownerLabelOf } from "../labels.js";
import { announcedHashOf } from "./announced-hash.js";
import { rosTypeNameOf } from "./ros-names.js";

type HashedType = Pick<MessageType, "name" | "hash">;

/** Undefined unless the endpoint is known to have another definition. */
function explainOtherDefinition(snapshot: DomainSnapshot, endpoint: Endpoint, ours: HashedType): string | undefined {
  const theirs = announcedHashOf(endpoint);
  if (theirs === undefined || theirs === ours.hash || rosTypeNameOf(endpoint.type_name) !== ours.name) return undefined;
  return (
    `the ${endpoint.discovered.role} in ${ownerLabelOf(snapshot, endpoint)} has another definition of ${ours.name}: ` +
    `its type hash is ${theirs}, and this command's is ${ours.hash}. For echo, pub and monitor, give its .msg file or ` +
    "package folder with --idl."
  );
}

/** Fails if there are endpoints, and all have another definition. */
export function checkDefinition(snapshot: DomainSnapshot, endpoints: readonly Endpoint[], ours: HashedType): void {
  const explanations = endpoints.map((endpoint) => explainOtherDefinition(snapshot, endpoint, ours));
  if (explanations[0] && explanations.every(Boolean)) throw new CommandFailure(escapeControls(explanations[0]));
}

/**
 * Checks the definitions of the `counterparts`, and from then on ignores each that has another. Call it before the
 * command has endpoints of its own.
 */
export function ignoreOtherDefinitions(
  snapshot: DomainSnapshot,
  counterparts: () => readonly Endpoint[],
  ours: HashedType,
  report: (message: string) => void,
): void {
  checkDefinition(snapshot, counterparts(), ours);
  const seen = new WeakSet<Endpoint["discovered"]>();
  const ignore = () => {
    for (const endpoint of counterparts()) {
      const explanation = explainOtherDefinition(snapshot, endpoint, ours);
      if (!explanation || seen.has(endpoint.discovered)) continue;
      seen.add(endpoint.discovered);
      report(`ignored, since ${explanation}`);
      if (endpoint.discovered.role === "writer") snapshot.participant.ignore_publication(endpoint.handle);
      else snapshot.participant.ignore_subscription(endpoint.handle);
    }
  };
  snapshot.on("change", ignore);
  ignore();
}
