// Talks and listens on the ROS 2 topic /chatter: node examples/ros2/chatter.js talk|listen [COUNT]
// The other side is `ros2 run demo_nodes_cpp listener` or `talker`. Set DCPS_INTERFACE to the interface that it uses.
import { setTimeout as sleep } from "node:timers/promises";
import { DomainParticipantFactory } from "dcps";
import { loadTypes } from "dcps/codegen";
import { rosQos, rosTopicName } from "dcps/ros";

const [role, countText = "Infinity"] = process.argv.slice(2);
const count = Number(countText);
if (!["talk", "listen"].includes(role) || !(count > 0)) {
  console.error("Usage: node chatter.js talk|listen [COUNT]");
  process.exit(2);
}

// With `ros`, the type goes by the name that ROS 2 gives it on the wire.
const { std_msgs } = await loadTypes(new URL("String.idl", import.meta.url), { ros: true });
const domain = Number(process.env.ROS_DOMAIN_ID ?? 0);
const participant = await DomainParticipantFactory.get_instance().create_participant(domain);
const topic = participant.create_topic(rosTopicName("/chatter"), std_msgs.msg.StringTypeSupport);

if (role === "talk") {
  const writer = participant.create_publisher().create_datawriter(topic, rosQos());
  for (let number = 1; number <= count; number++) {
    await sleep(1000);
    await writer.write({ data: `Hello World: ${number}` });
    console.log(`Publishing: Hello World: ${number}`);
  }
} else {
  let heard = 0;
  for await (const { data: message } of participant.create_subscriber().create_datareader(topic, rosQos())) {
    if (!message) continue;
    console.log(`I heard: ${message.data}`);
    if (++heard >= count) break;
  }
}
await participant.close();
