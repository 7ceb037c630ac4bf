// node dcps-peer.js INTERFACE MODE IDL_FILE, with the modes of cyclone-peer.c. It joins domain 40, or else DOMAIN.
import * as dds from "dcps";
import { loadTypes, printIdl } from "dcps/codegen";
import { supportsIn } from "../../xtypes/supports-in.js";

const [interfaceName, mode, file] = process.argv.slice(2);
const qos = {
  reliability: { kind: dds.RELIABLE_RELIABILITY_QOS },
  durability: { kind: dds.TRANSIENT_LOCAL_DURABILITY_QOS },
};
const say = (event, fields) => console.log(JSON.stringify({ event, ...fields }));
const types = supportsIn(await loadTypes(file));
const participant = await dds.DomainParticipantFactory.get_instance().create_participant(
  Number(process.env.DOMAIN ?? 40),
  { network: { interface: interfaceName } },
);

for (const known of types) {
  const name = known.get_type_name().replaceAll(":", "_");
  const type = mode === "find" ? await participant.find_type(name, dds.seconds(20)) : known;
  if (mode === "find") say("found", { name: type.get_type_name(), idl: printIdl(type) });
  const topic = participant.create_topic(name, type);
  topic.on("inconsistent_topic", (_, status) => say("refused", status));
  if (mode === "write") {
    const writer = participant.create_publisher().create_datawriter(topic, qos);
    await writer.write(type.create(name === "T" ? { id: 42 } : undefined));
  } else {
    const reader = participant.create_subscriber().create_datareader(topic, qos);
    reader.on("data_available", () => {
      for (const { data } of reader.take()) if (data) say("sample", { topic: name, id: name === "T" ? data.id : 0 });
    });
  }
}
say("ready");
