import { channel } from "node:diagnostics_channel";
import { type DiagnosticOrigin, publishSoon } from "../base/diagnostics.js";
import { guidOf, PARTICIPANT_ENTITY } from "../rtps/messages/guid.js";
import type { Endpoint, UnmatchReason } from "./endpoint.js";
import { type Mismatch, mismatchesOf } from "./matching/mismatches.js";
import { detailsOf, type ParticipantDetails } from "./spdp/participant-details.js";
import type { RemoteParticipantProxy } from "./spdp/participant-proxy.js";

type Presence = { readonly event: "discovered" } | { readonly event: "removed"; readonly reason: UnmatchReason };

type MatchChange =
  | { readonly event: "matched" }
  | { readonly event: "unmatched"; readonly reason: UnmatchReason }
  | { readonly event: "mismatched"; readonly mismatches: Mismatch[] };

/** A message of the channel `dcps:participant`: another participant has come or gone. */
export type ParticipantMessage = DiagnosticOrigin &
  Presence & { readonly guid: string; readonly details: ParticipantDetails };

/** A message of the channel `dcps:endpoint`: a writer or reader of another participant has come or gone. */
export type EndpointMessage = DiagnosticOrigin &
  Presence & {
    readonly role: "writer" | "reader";
    readonly guid: string;
    readonly topic: string;
    readonly type: string;
  };

/** A message of the channel `dcps:match`. The writer, the reader or both are the participant's own. */
export type MatchMessage = DiagnosticOrigin &
  MatchChange & { readonly topic: string; readonly writer: string; readonly reader: string };

const participants = channel("dcps:participant");
const endpoints = channel("dcps:endpoint");
const matches = channel("dcps:match");

/** Publishes what one participant's discovery finds. With no subscriber, no message is built. */
export class DiscoveryChannels {
  constructor(
    readonly origin: DiagnosticOrigin,
    private readonly isOfApplication: (endpoint: Endpoint) => boolean,
  ) {}

  onPeer(peer: RemoteParticipantProxy, presence: Presence): void {
    if (!participants.hasSubscribers) return;
    const subject = { guid: guidOf(peer.prefix, PARTICIPANT_ENTITY), details: detailsOf(peer) };
    publishSoon(participants, { ...this.origin, ...presence, ...subject } satisfies ParticipantMessage);
  }

  onEndpoint({ role, data }: Endpoint, presence: Presence): void {
    if (!endpoints.hasSubscribers || role === "topic") return;
    const subject = { role, guid: data.guid, topic: data.topicName, type: data.typeName };
    publishSoon(endpoints, { ...this.origin, ...presence, ...subject } satisfies EndpointMessage);
  }

  onMatch(writer: Endpoint, reader: Endpoint, change: MatchChange): void {
    if (!matches.hasSubscribers || !this.isOfApplication(writer) || !this.isOfApplication(reader)) return;
    const pair = { topic: writer.data.topicName, writer: writer.data.guid, reader: reader.data.guid };
    publishSoon(matches, { ...this.origin, ...change, ...pair } satisfies MatchMessage);
  }

  onMismatch(writer: Endpoint<"writer">, reader: Endpoint<"reader">, typeMismatch: string | undefined): void {
    if (!matches.hasSubscribers) return;
    this.onMatch(writer, reader, { event: "mismatched", mismatches: mismatchesOf(writer, reader, typeMismatch) });
  }
}
