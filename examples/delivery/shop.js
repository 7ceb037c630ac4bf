// What the examples share. Their producers and consumers could as well be in processes or on hosts of their own.
import { DomainParticipantFactory } from "dcps";
import { loadTypes } from "dcps/codegen";

const CUSTOMERS = ["north", "east", "south", "west"];
const { Shop } = await loadTypes(new URL("orders.idl", import.meta.url));

export const participant = await DomainParticipantFactory.get_instance().create_participant(
  Number(process.argv[2] ?? 0),
);
export const topic = participant.create_topic("Orders", Shop.OrderTypeSupport);

export function order(number) {
  return { customer: CUSTOMERS[number % CUSTOMERS.length], number };
}
