import { BoundedMap } from "../base/collections/bounded-map.js";
import { canCrossRouter, familyOf, isLinkLocal, isLoopback, withoutZone, zoneOf } from "../base/ip-address.js";
import type { Interface } from "./interfaces.js";
import { commonPrefixLength, isBroadcastOf, isOnSubnet, isUnicast } from "./subnets.js";

const ROUTES_REMEMBERED = 4096;

/** Which addresses a participant may send to, and through which of its interfaces. */
export class Routes {
  /** The chosen interfaces whose addresses can cross a router. */
  readonly #routable: readonly Interface[];
  /** A route is needed for each announcement that is sent, and each multicast datagram that arrives. */
  readonly #known = new BoundedMap<string, readonly Interface[]>(ROUTES_REMEMBERED);

  /** `present` is every interface of the machine, and `chosen` those that the participant uses. */
  constructor(
    private readonly present: readonly Interface[],
    private readonly chosen: readonly Interface[],
  ) {
    this.#routable = chosen.filter(({ address }) => canCrossRouter(address));
  }

  /**
   * The chosen interfaces that may lead to `address`. That is one if it lies on a chosen subnet, and none if it lies on
   * another subnet of this machine.
   */
  towards(address: string): readonly Interface[] {
    let route = this.#known.get(address);
    if (!route) {
      route = this.#findRoute(address);
      this.#known.set(address, route);
    }
    return route;
  }

  /** Linux delivers a group's traffic from every interface on which any process has joined it. This tells ours apart. */
  isSourceBehind(source: string, own: Interface): boolean {
    return this.towards(source)[0]?.address === own.address;
  }

  isThisMachine(address: string): boolean {
    return isLoopback(address) || this.present.some((own) => own.address === address);
  }

  /**
   * Gives a link-local address once for each chosen interface that it may lie behind, with that interface's zone, and
   * any other address as it is. `zone` is an interface's name or number.
   */
  withZones(address: string, zone = zoneOf(address)): string[] {
    if (!isLinkLocal(address)) return [address];
    return this.chosen
      .filter((own) => isLinkLocal(own.address) && [undefined, own.name, String(own.index)].includes(zone))
      .map((own) => `${withoutZone(address)}%${own.zone}`);
  }

  #findRoute(address: string): readonly Interface[] {
    if (!isUnicast(address) || this.present.some((own) => isBroadcastOf(address, own))) return [];
    const direct =
      this.chosen.find((own) => own.address === address) ?? this.chosen.find((own) => isOnSubnet(address, own));
    if (direct) return [direct];
    const isBeyondRouter = canCrossRouter(address) && !this.present.some((own) => isOnSubnet(address, own));
    return isBeyondRouter ? this.#towardsRouter(address) : [];
  }

  /**
   * For IPv4 that is every interface, since only the system knows which. For IPv6 the system would choose a temporary
   * address, which peers have not been told of, so we choose the one with the longest common prefix (RFC 6724 §5).
   */
  #towardsRouter(address: string): readonly Interface[] {
    const candidates = this.#routable.filter((own) => familyOf(own.address) === familyOf(address));
    if (familyOf(address) === 4) return candidates;
    const closeness = (own: Interface) => commonPrefixLength(own.address, address);
    return candidates.sort((a, b) => closeness(b) - closeness(a)).slice(0, 1);
  }
}
