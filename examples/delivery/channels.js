// Every group gets every order, and a group's consumers share its work. What fails is tried again.
// Run: node examples/delivery/channels.js [DOMAIN]
import { createConsumer, createProducer } from "dcps/delivery";
import { order, participant, topic } from "./shop.js";

const producer = await createProducer(topic, { groups: ["shipping", "audit"] });
const packers = await Promise.all(
  [1, 2].map((packer) =>
    createConsumer(topic, { group: "shipping" }, ({ number }, { attempt }) => {
      if (number === 3 && attempt === 1) throw new Error("The label printer is jammed.");
      console.log(`shipping: order ${number}, by packer ${packer}, at attempt ${attempt}`);
    }),
  ),
);

for (let number = 0; number < 8; number++) await producer.send(order(number));

// The producer has held the orders for this group, which was not there yet.
const auditor = await createConsumer(topic, { group: "audit" }, ({ number }) => console.log(`audit: order ${number}`));

await producer.close();
await Promise.all([...packers, auditor].map((consumer) => consumer.close()));
await participant.close();
