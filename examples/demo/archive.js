// Asks for history, which the sensor does not keep, and is told why it gets nothing.
import { DomainParticipantFactory, TRANSIENT_LOCAL_DURABILITY_QOS } from "dcps";
import { Plant } from "../../generated/plant.js";
import { DOMAIN } from "./domain.js";

const participant = await DomainParticipantFactory.get_instance().create_participant(DOMAIN);
const topic = participant.create_topic("Readings", Plant.ReadingTypeSupport);
const reader = participant
  .create_subscriber()
  .create_datareader(topic, { durability: { kind: TRANSIENT_LOCAL_DURABILITY_QOS } });

reader.on("requested_incompatible_qos", async (_reader, { explanation }) => {
  console.log(`no match: ${explanation}`);
  await participant.close();
});
