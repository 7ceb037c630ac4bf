// Plain participants that follow the conventions of ROS 2.
import { rosQos, rosType } from "dcps/ros";
import { graphType } from "../../src/ros/graph/graph-type.js";
import { endpointsOf } from "./support.js";

export const STRING = await rosType("std_msgs/msg/String");
export const OTHER_HASH = `RIHS01_${"0".repeat(64)}`;

/** What `writer` and `reader` of `endpointsOf` take. With `hash: null` it is an endpoint of Humble. */
export function rosEndpoint(topic, type, { profile = "default", hash = type.hash } = {}) {
  const user_data = { value: Buffer.from(hash ? `typehash=${hash};` : "") };
  return { topic, type: type.support, qos: { ...rosQos(profile), user_data } };
}

/** A node with the endpoints that every node has. Call `announce` once it has its others. */
export async function imitateNode(participant, namespace, name, gidSize = 16) {
  const own = endpointsOf(participant);
  const node = { namespace, name, writers: [], readers: [] };
  const add = (role) => (topic, type, options) => {
    const endpoint = own[role](rosEndpoint(topic, type, { ...(gidSize === 24 && { hash: null }), ...options }));
    node[`${role}s`].push(endpoint.get_guid());
    return endpoint;
  };
  const [writer, reader] = [add("writer"), add("reader")];
  const service = (name, { request, response }, [ofRequests, ofReplies]) => {
    ofRequests(`rq${name}Request`, request);
    ofReplies(`rr${name}Reply`, response);
  };
  const graph = { topic: "ros_discovery_info", type: graphType(), qos: rosQos("transient_local") };
  own.reader(graph);
  const graphWriter = own.writer(graph);
  const imitation = {
    writer,
    reader,
    serve: async (name, type) => service(name, await rosType(type), [reader, writer]),
    call: async (name, type) => service(name, await rosType(type), [writer, reader]),
    async serveAction(name, typeName) {
      const type = await rosType(typeName);
      service(`${name}/_action/send_goal`, type.sendGoal, [reader, writer]);
      service(`${name}/_action/get_result`, type.getResult, [reader, writer]);
      await imitation.serve(`${name}/_action/cancel_goal`, "action_msgs/srv/CancelGoal");
      writer(`rt${name}/_action/feedback`, type.feedbackMessage);
      writer(`rt${name}/_action/status`, await rosType("action_msgs/msg/GoalStatusArray"));
    },
    announce: () => graphWriter.write({ gidSize, participant: participant.get_guid(), nodes: [node] }),
  };
  writer("rt/rosout", await rosType("rcl_interfaces/msg/Log"), { profile: "transient_local" });
  writer("rt/parameter_events", await rosType("rcl_interfaces/msg/ParameterEvent"));
  const prefix = `${namespace.replace(/\/$/, "")}/${name}`;
  await imitation.serve(`${prefix}/get_parameters`, "rcl_interfaces/srv/GetParameters");
  await imitation.serve(`${prefix}/set_parameters`, "rcl_interfaces/srv/SetParameters");
  return imitation;
}
