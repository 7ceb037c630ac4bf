// Prints readings until their writer falls silent, and is then found dead.
import { DomainParticipantFactory, milliseconds, RELIABLE_RELIABILITY_QOS } from "dcps";
import { Plant } from "../../generated/plant.js";
import { DOMAIN } from "./domain.js";

const participant = await DomainParticipantFactory.get_instance().create_participant(DOMAIN);
const topic = participant.create_topic("Readings", Plant.ReadingTypeSupport);

participant.create_subscriber().create_datareader(
  topic,
  { reliability: { kind: RELIABLE_RELIABILITY_QOS }, deadline: { period: milliseconds(1000) } },
  {
    on_data_available(reader) {
      for (const { data } of reader.take()) if (data) console.log(`${data.sensor} is at ${data.celsius} °C`);
    },
    on_requested_deadline_missed(reader, { last_instance_handle }) {
      console.log(`deadline missed: nothing from ${reader.get_key_value(last_instance_handle).sensor} for 1 s`);
    },
    async on_liveliness_changed(_reader, { not_alive_count }) {
      if (not_alive_count === 0) return;
      console.log("liveliness lost: the writer has been silent for its whole lease");
      await participant.close();
    },
  },
);
