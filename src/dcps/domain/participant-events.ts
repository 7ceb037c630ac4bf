import { emitError } from "../infrastructure/callbacks.js";
import { Warnings } from "../infrastructure/warnings.js";
import type { DomainParticipant } from "./participant.js";
import type { RuntimeListener } from "./participant-runtime.js";

/**
 * Passes what discovery finds to the participant's topics and built-in readers. No event comes before the participant
 * exists.
 */
export function runtimeListener(participant: () => DomainParticipant): RuntimeListener {
  // Problems have warnings of their own, so that those which peers cause cannot use up the participant's.
  const problemWarnings = new Warnings();
  return {
    onPeer: (peer) => participant().builtins.onPeer(peer, false),
    onPeerRemoved: (peer) => participant().builtins.onPeer(peer, true),
    onEndpoint(endpoint, isNew) {
      // A topic from `find_topic` is announced again with its hash, once its type is registered.
      if (isNew || endpoint.role === "topic") participant().topics.onDiscovered(endpoint);
      participant().builtins.onEndpoint(endpoint, false);
    },
    onEndpointRemoved(endpoint) {
      participant().topics.onGone(endpoint);
      participant().builtins.onEndpoint(endpoint, true);
    },
    onTypeLearnt(endpoint) {
      if (endpoint.role === "topic") participant().topics.topicNamed(endpoint.data.topicName)?.compareWith(endpoint);
    },
    onInconsistentTopic(cause, explanation) {
      participant().topics.topicNamed(cause.data.topicName)?.onInconsistent(cause, explanation);
    },
    onLimitReached(limit) {
      const { context } = participant();
      context.warn(
        `The domain has more than network.limits.${limit} (${context.limits[limit]}), and the rest go unseen.`,
      );
    },
    onProblem: (explanation) => problemWarnings.emit(participant().context.discovery.channels.origin, explanation),
    onError: (error) => emitError(participant(), error),
  };
}
