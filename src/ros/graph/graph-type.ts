// The type of `ros_discovery_info`. A GID has 24 bytes up to Humble and 16 from Iron on, under the same type name.

import type { StructType, TypeSupport } from "../../cdr/index.js";
import { createDynamicTypeSupport, createTypeSupport, ENCAPSULATION_BYTES } from "../../dcps/extension.js";
import { typeHashOf } from "../types/type-hash.js";

export const GRAPH_TOPIC = "ros_discovery_info";

export type GidSize = 16 | 24;

/** One node, with the GUIDs of its endpoints as hexadecimal digits. */
export interface NodeEntities {
  readonly namespace: string;
  readonly name: string;
  readonly readers: readonly string[];
  readonly writers: readonly string[];
}

/** All the nodes of one participant. */
export interface ParticipantEntities {
  readonly gidSize: GidSize;
  readonly participant: string;
  readonly nodes: readonly NodeEntities[];
}

interface Gid {
  data: Uint8Array;
}

interface ParticipantEntitiesInfo {
  gid: Gid;
  node_entities_info_seq: { node_namespace: string; node_name: string; reader_gid_seq: Gid[]; writer_gid_seq: Gid[] }[];
}

type MemberType = StructType["members"][number]["type"];

const GUID_BYTES = 16;

function struct(name: string, members: Record<string, MemberType>): StructType {
  return {
    kind: "struct",
    name: `rmw_dds_common::msg::dds_::${name}_`,
    extensibility: "final",
    members: Object.entries(members).map(([name, type], id) => ({ name, id, type })),
  };
}

function layoutOf(size: GidSize): TypeSupport<ParticipantEntitiesInfo> {
  const gid = struct("Gid", { data: { kind: "array", element: { kind: "uint8" }, dimensions: [size] } });
  const name = { kind: "string", bound: 256 } as const;
  const gids = { kind: "sequence", element: gid } as const;
  const element = struct("NodeEntitiesInfo", {
    node_namespace: name,
    node_name: name,
    reader_gid_seq: gids,
    writer_gid_seq: gids,
  });
  const model = struct("ParticipantEntitiesInfo", { gid, node_entities_info_seq: { kind: "sequence", element } });
  return createDynamicTypeSupport(model) as TypeSupport<ParticipantEntitiesInfo>;
}

/**
 * A 24-byte GID ends in 8 zeros. In their place, a message with 16-byte GIDs has its number of nodes, and ends there if
 * that is zero.
 */
function gidSizeIn(payload: Buffer): GidSize {
  const rest = payload.subarray(ENCAPSULATION_BYTES + GUID_BYTES);
  return rest.length > 8 && rest.readBigUInt64BE(0) === 0n ? 24 : 16;
}

function toWire({ gidSize, participant, nodes }: ParticipantEntities): ParticipantEntitiesInfo {
  const gidOf = (guid: string) => ({ data: Buffer.from(guid.padEnd(2 * gidSize, "0"), "hex") });
  return {
    gid: gidOf(participant),
    node_entities_info_seq: nodes.map(({ namespace, name, readers, writers }) => ({
      node_namespace: namespace,
      node_name: name,
      reader_gid_seq: readers.map(gidOf),
      writer_gid_seq: writers.map(gidOf),
    })),
  };
}

function fromWire({ gid, node_entities_info_seq }: ParticipantEntitiesInfo): ParticipantEntities {
  const guidOf = ({ data }: Gid) => Buffer.from(data).toString("hex", 0, GUID_BYTES);
  return {
    gidSize: gid.data.length as GidSize,
    participant: guidOf(gid),
    nodes: node_entities_info_seq.map((node) => ({
      namespace: node.node_namespace,
      name: node.node_name,
      readers: node.reader_gid_seq.map(guidOf),
      writers: node.writer_gid_seq.map(guidOf),
    })),
  };
}

function createGraphType(): TypeSupport<ParticipantEntities> {
  const layouts = { 16: layoutOf(16), 24: layoutOf(24) };
  const { model, codec } = layouts[16];
  return createTypeSupport<ParticipantEntities, object>(model, {
    matchesByName: true,
    keyed: false,
    defaultEncoding: "XCDR1",
    writeSample: (target, sample: ParticipantEntities, encoding) =>
      layouts[sample.gidSize].codec.writeSample(target, toWire(sample), encoding),
    readSample: (bytes, start, end) =>
      fromWire(layouts[gidSizeIn(bytes.subarray(start, end))].codec.readSample(bytes, start, end)),
    writeKey: (...args) => codec.writeKey(...args),
    readKey: () => ({}),
    copyKey: () => ({}),
    instanceKey: (sample) => codec.instanceKey(sample),
    keyHash: (sample) => codec.keyHash(sample),
  });
}

let support: TypeSupport<ParticipantEntities> | undefined;

/** Reads either size of GID, and writes the one that the sample names. */
export function graphType(): TypeSupport<ParticipantEntities> {
  support ??= createGraphType();
  return support;
}

/** The hash of the type with 16-byte GIDs. The releases with 24-byte ones have no hashes. */
export function graphTypeHash(): string {
  return typeHashOf(graphType().model as StructType);
}
