import { NOT_ALIVE_DISPOSED_INSTANCE_STATE, seconds } from "dcps";
import { SimulatedNetwork } from "dcps/testing";
import { expect, test } from "vitest";
import { DomainSnapshot } from "../../src/cli/domain-snapshot.js";
import { TopicObserver } from "../../src/cli/topic-observer.js";
import { watchOnly } from "../support/probes.js";
import { endpointsOf, ReadingTypeSupport } from "./support.js";

test("a tool forgets its oldest instances without a notice, and still reports the disposal of the newest", async () => {
  const network = new SimulatedNetwork();
  const tool = await network.factory.create_participant(0);
  watchOnly(tool);
  const writer = endpointsOf(await network.factory.create_participant(0)).writer();
  const topic = tool.create_topic("Readings", ReadingTypeSupport);
  const notices = [];
  const onSample = ({ data, key, info }) => data || notices.push([key.sensor, info.instance_state]);
  new TopicObserver(new DomainSnapshot(tool), "Readings", topic, onSample, { limits: { shared: 10, exclusive: 10 } });
  await network.run_for(seconds(1));
  for (let index = 0; index < 11; index++) await writer.write({ sensor: `s${index}`, celsius: 0 });
  await network.run_for(seconds(0.1));
  for (const sensor of ["s5", "s6", "s10"]) await writer.dispose({ sensor });
  await network.run_for(seconds(0.1));
  expect(notices).toEqual(["s6", "s10"].map((sensor) => [sensor, NOT_ALIVE_DISPOSED_INSTANCE_STATE]));
});
