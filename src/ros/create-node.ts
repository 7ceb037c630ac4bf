import { checkArgument, checkOptions, environmentOf } from "../dcps/extension.js";
import { DomainParticipantFactory, DURATION_ZERO, type NetworkQosPolicy, type PartialQos } from "../index.js";
import { rosDomain, rosNetwork } from "./environment.js";
import { NodeName } from "./names.js";
import { Node } from "./node.js";
import { resolveParameterTypes } from "./parameters/parameter-types.js";
import { userData } from "./user-data.js";

/** The options of `createNode`. */
export interface NodeOptions {
  /** Default: `/`. */
  readonly namespace?: string | undefined;
  /** Default: ROS_DOMAIN_ID, or 0. */
  readonly domain?: number | undefined;
  /** Fields of the participant's `network` policy. Each wins over the environment's variables. */
  readonly network?: PartialQos<NetworkQosPolicy> | undefined;
  /** Where the participant comes from, such as a `SimulatedNetwork`'s factory. */
  readonly factory?: DomainParticipantFactory | undefined;
}

/**
 * Starts a node, with a participant of its own. Resolves once it knows the nodes that are already running, so that a
 * first message reaches them. The node keeps the process alive until it is closed.
 */
export async function createNode(name: string, options: NodeOptions = {}): Promise<Node> {
  checkOptions(options, ["namespace", "domain", "network", "factory"]);
  const { namespace = "/", factory = DomainParticipantFactory.get_instance(), network = {} } = options;
  checkArgument(typeof network === "object" && network, "network", network, 'fields, as in { interface: "eth0" }');
  const nodeName = new NodeName(name, namespace);
  const environment = environmentOf(factory);
  const types = await resolveParameterTypes();
  const participant = await factory.create_participant(options.domain ?? rosDomain(environment), {
    network: {
      ...(!environment.DCPS_NAME?.trim() && { name: nodeName.fullName }),
      ...rosNetwork(environment),
      ...Object.fromEntries(Object.entries(network).filter(([, value]) => value !== undefined)),
    },
    user_data: userData("enclave=/;"),
    entity_factory: { autoenable_created_entities: true },
  });
  try {
    participant.enable();
    const node = new Node(participant, nodeName, types);
    await node.discoverPeers();
    return node;
  } catch (error) {
    await participant.close({ max_wait: DURATION_ZERO });
    throw error;
  }
}
