import { formatLocator, udpLocator } from "../base/locator.js";
import { createFactory } from "../dcps/domain/factory.js";
import type { DomainParticipant, NetworkLimits, NetworkQosPolicy, PartialQos } from "../index.js";
import type { Environment } from "../qos/network-variables.js";
import { parseInterfaceNames, scanInterfaces, selectInterfaces } from "../transport/interfaces.js";
import { systemNetwork } from "../transport/system-network.js";
import { type DomainFlags, networkOf } from "./domain-options.js";

export interface JoinOptions {
  readonly limits?: PartialQos<NetworkLimits>;
  /** Others rely on a service's port, so it fails rather than take another. */
  readonly isService?: boolean;
}

/**
 * Creates a command's participant from its options, and else from the variables.
 *
 * A command that runs in a service's container inherits the service's variables. So if `DCPS_PORT` is in use, the
 * command leaves that port, `DCPS_ADVERTISE` and `DCPS_NAME` to their owner, and takes the owner as one more peer.
 */
export async function joinDomain(
  flags: DomainFlags,
  name: string,
  { limits, isService }: JoinOptions,
): Promise<DomainParticipant> {
  const { domain = 0 } = flags;
  const given = { network: { ...networkOf(flags), limits } };
  const factory = factoryWith({ DCPS_NAME: process.env.DCPS_NAME?.trim() || name });
  try {
    return await factory.create_participant(domain, given);
  } catch (error) {
    if (isService || flags.port !== undefined || !isPortInUse(error)) throw error;
    const inherited = factory.defaults.forNew(given, name).network;
    const network = { ...given.network, peers: [...inherited.peers, ...addressOf(inherited)] };
    const beside = factoryWith({ DCPS_NAME: name, DCPS_PORT: undefined, DCPS_ADVERTISE: undefined });
    return beside.create_participant(domain, { network });
  }
}

function factoryWith(variables: Environment) {
  return createFactory(systemNetwork, () => ({ ...process.env, ...variables }));
}

function isPortInUse(error: unknown): boolean {
  return error instanceof Error && ((error as NodeJS.ErrnoException).code === "EADDRINUSE" || isPortInUse(error.cause));
}

/** Where a participant of this host that has these settings listens, if they fix its port. */
function addressOf({ interface: wanted, port }: NetworkQosPolicy): string[] {
  const present = scanInterfaces();
  const [first] = selectInterfaces(present, parseInterfaceNames(present, [wanted].flat()));
  return first && port ? [formatLocator(udpLocator(first.address, port))] : [];
}
