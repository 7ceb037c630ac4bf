// Writes a temperature five times a second, and promises as much.
import { DomainParticipantFactory, milliseconds } from "dcps";
import { Plant } from "../../generated/plant.js";
import { DOMAIN } from "./domain.js";

const participant = await DomainParticipantFactory.get_instance().create_participant(DOMAIN);
const topic = participant.create_topic("Readings", Plant.ReadingTypeSupport);
const writer = participant
  .create_publisher()
  .create_datawriter(
    topic,
    { deadline: { period: milliseconds(1000) }, liveliness: { lease_duration: milliseconds(1500) } },
    { on_offered_incompatible_qos: () => console.log("a reader asks for more than this writer offers") },
  );

let celsius = 80;
setInterval(() => {
  celsius += 0.5;
  writer.write({ sensor: "boiler", celsius });
}, 200);
