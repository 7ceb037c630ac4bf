// Talks and listens on the ROS 2 topic /chatter: node examples/ros2/chatter.js talk|listen [COUNT]
// The other side is `ros2 run demo_nodes_cpp listener` or `talker`.
import { setTimeout as sleep } from "node:timers/promises";
import { createNode } from "dcps/ros";

const [role, countText = "Infinity"] = process.argv.slice(2);
const count = Number(countText);
if (!["talk", "listen"].includes(role) || !(count > 0)) {
  console.error("Usage: node chatter.js talk|listen [COUNT]");
  process.exit(2);
}

const node = await createNode(`${role}er`);

if (role === "talk") {
  const publisher = await node.createPublisher("std_msgs/msg/String", "chatter");
  for (let number = 1; number <= count; number++) {
    await sleep(1000);
    await publisher.publish({ data: `Hello World: ${number}` });
    console.log(`Publishing: Hello World: ${number}`);
  }
  await node.close();
} else {
  let heard = 0;
  await node.createSubscription("std_msgs/msg/String", "chatter", async ({ data }) => {
    if (++heard <= count) console.log(`I heard: ${data}`);
    if (heard >= count) await node.close();
  });
}
