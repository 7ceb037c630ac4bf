// MULTI-3: an instance of the result ends with its parts, whatever they have become since they made it.
import { NOT_ALIVE_DISPOSED_INSTANCE_STATE, seconds } from "dcps";
import { loadTypes } from "dcps/codegen";
import { SimulatedNetwork } from "dcps/testing";
import { expect, test } from "vitest";
import { LOSSLESS } from "../support/simulation.js";

const { ReadingTypeSupport, RoomTypeSupport, AlarmTypeSupport } = await loadTypes({
  text: `
    struct Reading { @key string sensor; string room; int32 celsius; };
    struct Room { @key string room; };
    struct Alarm { @key string sensor; string room; int32 celsius; };`,
});

/** The sensor "s" has raised an alarm in the hall. */
async function alarmed() {
  const network = new SimulatedNetwork();
  const participant = await network.factory.create_participant(0);
  const writerOf = (name, type) =>
    participant.create_publisher().create_datawriter(participant.create_topic(name, type), LOSSLESS);
  const [readings, rooms] = [writerOf("Readings", ReadingTypeSupport), writerOf("Rooms", RoomTypeSupport)];
  const expression = "SELECT * FROM Readings NATURAL JOIN Rooms WHERE celsius > 50";
  const alarms = participant.create_multitopic("Alarms", AlarmTypeSupport, expression);
  const reader = participant.create_subscriber().create_datareader(alarms, LOSSLESS);
  const news = async () => {
    await network.run_for(seconds(1));
    return reader.take().map(({ data, info }) => data?.room ?? info.instance_state);
  };
  await news();
  for (const room of ["hall", "attic"]) await rooms.write({ room });
  await readings.write({ sensor: "s", room: "hall", celsius: 90 });
  expect(await news()).toEqual(["hall"]);
  return { readings, rooms, news };
}

test.each([
  ["fails WHERE", { room: "hall", celsius: 20 }],
  ["joins nothing", { room: "cellar", celsius: 90 }],
])("disposing a part that now %s disposes what it made", async (_, change) => {
  const { readings, news } = await alarmed();
  await readings.write({ sensor: "s", ...change });
  expect(await news()).toEqual([]);
  await readings.dispose({ sensor: "s" });
  expect(await news()).toEqual([NOT_ALIVE_DISPOSED_INSTANCE_STATE]);
});

test("a part that another has replaced ends nothing", async () => {
  const { readings, rooms, news } = await alarmed();
  await readings.write({ sensor: "s", room: "attic", celsius: 90 });
  expect(await news()).toEqual(["attic"]);
  await rooms.dispose({ room: "hall" });
  expect(await news()).toEqual([]);
  await rooms.dispose({ room: "attic" });
  expect(await news()).toEqual([NOT_ALIVE_DISPOSED_INSTANCE_STATE]);
});
