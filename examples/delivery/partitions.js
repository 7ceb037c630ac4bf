// The key picks the partition and each partition has one consumer, so a customer's orders are handled in order.
// Run: node examples/delivery/partitions.js [DOMAIN]
import { createConsumer, createProducer } from "dcps/delivery";
import { order, participant, topic } from "./shop.js";

const clerk = (name) =>
  createConsumer(topic, { group: "billing", mode: "partitioned" }, ({ customer, number }, { partition, offset }) =>
    console.log(`${name}: order ${number} of ${customer}, at offset ${offset} of partition ${partition}`),
  );

const clerks = [await clerk("first"), await clerk("second")];
const producer = await createProducer(topic, { partitions: 4 });

for (let number = 0; number < 8; number++) await producer.send(order(number));

await producer.close();
await Promise.all(clerks.map((each) => each.close()));
await participant.close();
