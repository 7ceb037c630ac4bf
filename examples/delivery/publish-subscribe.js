// Every consumer gets every order.
// Run: node examples/delivery/publish-subscribe.js [DOMAIN]
import { createConsumer, createProducer } from "dcps/delivery";
import { order, participant, topic } from "./shop.js";

const screens = await Promise.all(
  ["kitchen", "counter"].map((name) =>
    createConsumer(topic, { mode: "broadcast" }, ({ number }) => console.log(`${name}: order ${number}`)),
  ),
);
const producer = await createProducer(topic);

for (let number = 0; number < 8; number++) await producer.send(order(number));

await producer.close();
await Promise.all(screens.map((screen) => screen.close()));
await participant.close();
