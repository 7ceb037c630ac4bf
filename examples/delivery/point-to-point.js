// Each order goes to one consumer. In the mode "exclusive" that is always the same one, until its standby takes over.
// Run: node examples/delivery/point-to-point.js [DOMAIN]
import { createConsumer, createProducer } from "dcps/delivery";
import { order, participant, topic } from "./shop.js";

const clerk = (name) =>
  createConsumer(topic, { group: "ledger", mode: "exclusive" }, ({ number }) =>
    console.log(`${name}: order ${number}`),
  );

const active = await clerk("active");
const standby = await clerk("standby");
const producer = await createProducer(topic);

for (let number = 0; number < 4; number++) await producer.send(order(number));
await producer.flush();
await active.close();
for (let number = 4; number < 8; number++) await producer.send(order(number));

await producer.close();
await standby.close();
await participant.close();
