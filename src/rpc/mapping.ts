// How requests and replies lie on the wire. `dcps/rpc` has the enhanced mapping of DDS-RPC, and ROS 2 has its own.
import { SEQUENCE_NUMBER_UNKNOWN } from "../dcps/extension.js";
import type { SampleIdentity, SampleInfo, TypeSupport } from "../index.js";
import type { Peer } from "./peers.js";

export interface ServiceTopic {
  readonly name: string;
  readonly type: TypeSupport;
  /** What a notice carries. */
  readonly blank: unknown;
  readonly userData?: Uint8Array;
}

export interface ServiceTopics {
  /** How messages name the service. */
  readonly name: string;
  readonly requests: ServiceTopic;
  readonly replies: ServiceTopic;
  /** Whether all readers can read the same samples, so that one which is no peer may be sent them all. */
  readonly hasPassiveReaders: boolean;
}

export interface Outgoing {
  readonly sample: unknown;
  readonly related?: SampleIdentity | undefined;
}

export interface OwnGuids {
  readonly writer: string;
  readonly reader: string;
}

export interface SerializedRequest<Request> {
  readonly payload: Uint8Array;
  /** The caller's object. It is given only within the call, after which the caller may change it. */
  readonly original: Request | undefined;
  /** The sequence number that its sample will have. */
  readonly sn: number;
}

export interface RequesterMapping<Request, Reply> extends ServiceTopics {
  /** Whether all requests go to the newest replier, rather than being shared. */
  readonly expectsOneReplier: boolean;
  /** Throws if the request does not fit its type. */
  serialize(request: Request): Uint8Array;
  toSample(request: SerializedRequest<Request>, replier: Peer, own: OwnGuids): Outgoing;
  /** The sequence number of the request that a sample answers. Undefined if that is another requester's. */
  requestOf(sample: unknown, info: SampleInfo, replier: Peer, own: OwnGuids): number | undefined;
  toReply(sample: unknown, replier: Peer, info: SampleInfo): Reply;
  /** The most requests that this replier can be sent without losing any, if there is such a number. */
  capacityOf?(replier: Peer): number;
}

export interface ReplierMapping<Request, Reply> extends ServiceTopics {
  toRequest(sample: unknown, info: SampleInfo, requester: Peer): Request;
  /** Returns what turns the reply into a sample. It must keep no more of the request than it needs. */
  replyTo(sample: unknown, info: SampleInfo, requester: Peer): (reply: Reply) => Outgoing;
}

/** The reader that a request names for its reply, as those of Fast DDS do. */
export function replyReaderOf({ related_sample_identity: related }: SampleInfo): string | undefined {
  return related?.sequence_number === SEQUENCE_NUMBER_UNKNOWN ? related.writer_guid : undefined;
}

/** The related identity that the reply to a request has (DDS-RPC 1.0 §7.8.2). */
export function identityForReply(info: SampleInfo): SampleIdentity {
  const reader = replyReaderOf(info);
  return reader ? { writer_guid: reader, sequence_number: info.sample_identity.sequence_number } : info.sample_identity;
}

/** The sequence number in a sample's related identity, if that names one of `own`. */
export function relatedRequestOf({ related_sample_identity: related }: SampleInfo, own: OwnGuids): number | undefined {
  const isOwn = related?.writer_guid === own.writer || related?.writer_guid === own.reader;
  return isOwn ? related.sequence_number : undefined;
}
