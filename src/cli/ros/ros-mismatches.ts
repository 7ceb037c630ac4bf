import type { Mismatch } from "../../index.js";
import type { Reader, Writer } from "../domain-snapshot.js";
import { announcedHashOf } from "./announced-hash.js";
import { rosNameOf, rosTypeNameOf } from "./ros-names.js";

/** Adds to the mismatches that DDS has between a writer and a reader those that only ROS 2 has, and its type names. */
export function withRosMismatches(writer: Writer, reader: Reader, mismatches: Mismatch[]): Mismatch[] {
  const [written, read] = [rosTypeNameOf(writer.type_name), rosTypeNameOf(reader.type_name)];
  if (!written || !read) return mismatches;
  if (written === read)
    return [...mismatches, ...hashMismatch(written, writer, reader), ...middlewareMismatch(writer, reader)];
  const inRos = ` In ROS 2, the writer has ${written} and the reader has ${read}.`;
  return mismatches.map((it) => (it.cause === "type" ? { ...it, explanation: it.explanation + inRos } : it));
}

function hashMismatch(typeName: string, writer: Writer, reader: Reader): Mismatch[] {
  const [written, read] = [announcedHashOf(writer), announcedHashOf(reader)];
  if (!written || !read || written === read) return [];
  const explanation =
    `The writer's ${typeName} has the hash ${written}, but the reader's has ${read}. The definitions differ, so the ` +
    "reader drops or misreads what it gets: build both from the same version of the package.";
  return [{ cause: "type_hash", explanation }];
}

/** The two middlewares have the same names for a service, but only rmw_cyclonedds puts a header in the payload. */
function middlewareMismatch(writer: Writer, reader: Reader): Mismatch[] {
  const products = [writer, reader].map(({ discovered }) => discovered.peer.traits.product.name);
  const isService = !writer.topic_name.startsWith("rt/") && rosNameOf(writer.topic_name) !== undefined;
  if (!isService || !products.includes("Cyclone DDS") || !products.includes("Fast DDS")) return [];
  const explanation =
    `The writer runs on ${products[0]} and the reader on ${products[1]}, for which ROS 2 lays out requests and ` +
    "replies differently: give both the same RMW_IMPLEMENTATION.";
  return [{ cause: "middleware", explanation }];
}
