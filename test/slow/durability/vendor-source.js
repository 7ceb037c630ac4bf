// Runs a service, and leaves it "gone 1" from a writer that has closed and "live 2" from one that stays.
// It then writes "live 3" for each line of its input.
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import * as dds from "dcps";
import { loadTypes } from "dcps/codegen";
import { DurabilityService } from "dcps/durability";

const { interop } = await loadTypes(fileURLToPath(new URL("../interop/peers/types.idl", import.meta.url)));
const join = () => dds.TheParticipantFactory.create_participant(0, { network: { interface: process.argv[2] } });
const sample = (name, value) => ({ name, value, payload: [] });

async function write(name, value) {
  const participant = await join();
  const writer = participant
    .create_publisher()
    .create_datawriter(participant.create_topic("Interop", interop.KeyedTypeSupport), {
      durability: { kind: dds.TRANSIENT_DURABILITY_QOS },
      writer_data_lifecycle: { autodispose_unregistered_instances: false },
    });
  await writer.write(sample(name, value));
  await writer.wait_for_acknowledgments();
  return { participant, writer };
}

await DurabilityService.start(await join());
await (await write("gone", 1)).participant.close();
const { writer } = await write("live", 2);
console.log("ready");
for await (const _ of createInterface({ input: process.stdin })) await writer.write(sample("live", 3));
