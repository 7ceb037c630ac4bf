// The six services through which `ros2 param` reaches a node. Each answers as its definition in rcl_interfaces says.
import type { NodeEndpoints } from "../node-endpoints.js";
import { createServiceServer, type ServiceHandler } from "../services/index.js";
import type { ServiceType } from "../types/index.js";
import type { ParameterTable } from "./parameter-table.js";
import type { ParameterTypes } from "./parameter-types.js";
import { codeOf, fromMessage, NOT_SET, type ValueMessage } from "./values.js";

interface ParameterMessage {
  readonly name: string;
  readonly value: ValueMessage;
}

const SEPARATOR = ".";
const DEPTH_RECURSIVE = 0n;

/** The servers close with the participant. */
export function serveParameters(endpoints: NodeEndpoints, table: ParameterTable, types: ParameterTypes): void {
  const { declarations } = table;
  const serve = <Request, Response>(
    name: string,
    type: ServiceType<Request, Response>,
    handler: ServiceHandler<Request, Response>,
  ) => createServiceServer(endpoints, `${table.nodeName}/${name}`, type, handler);
  const set = (parameters: readonly ParameterMessage[]) => {
    const reason = table.setAll(parameters.map(({ name, value }) => [name, fromMessage(value)]));
    return { successful: reason === undefined, reason: reason ?? "" };
  };
  const typeOf = (name: string) => {
    const declaration = declarations.get(name);
    return declaration ? codeOf(declaration.type) : NOT_SET;
  };
  serve("get_parameters", types.get_parameters, ({ names }) => ({
    values: names.map((name) => declarations.get(name)?.message.value ?? { type: NOT_SET }),
  }));
  serve("get_parameter_types", types.get_parameter_types, ({ names }) => ({
    types: names.map(typeOf),
  }));
  serve("describe_parameters", types.describe_parameters, ({ names }) => ({
    descriptors: names.map((name) => declarations.get(name)?.descriptor ?? { name, type: NOT_SET }),
  }));
  serve("list_parameters", types.list_parameters, ({ prefixes, depth }) => ({
    result: list([...declarations.keys()], prefixes, depth),
  }));
  serve("set_parameters", types.set_parameters, ({ parameters }) => ({
    results: parameters.map((parameter) => set([parameter])),
  }));
  serve("set_parameters_atomically", types.set_parameters_atomically, ({ parameters }) => ({
    result: set(parameters),
  }));
}

/** The names that lie at most `depth` levels under one of the prefixes, and the groups that those are in. */
function list(all: readonly string[], prefixes: readonly string[], depth: bigint) {
  const isShallow = (name: string) => depth === DEPTH_RECURSIVE || name.split(SEPARATOR).length <= depth;
  const isUnder = (name: string, prefix: string) =>
    name === prefix || (name.startsWith(prefix + SEPARATOR) && isShallow(name.slice(prefix.length + 1)));
  const names = all.filter((name) =>
    prefixes.length === 0 ? isShallow(name) : prefixes.some((prefix) => isUnder(name, prefix)),
  );
  const groups = names.flatMap((name) => (name.includes(SEPARATOR) ? name.slice(0, name.lastIndexOf(SEPARATOR)) : []));
  return { names, prefixes: [...new Set(groups)] };
}
