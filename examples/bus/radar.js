// Run `node examples/bus/radar.js` and `node examples/bus/display.js`, in either order.
import { setTimeout as sleep } from "node:timers/promises";
import { closeSDDS, initSDDS, sendSDDSTopicData, setSDDSTopicDataRecver } from "dcps/bus";

await initSDDS(new URL("radar.xml", import.meta.url));

let running = true;
setSDDSTopicDataRecver((topic, source, data) => {
  const command = new TextDecoder().decode(data);
  console.log(`${source} on ${topic}: ${command}`);
  if (command === "stop") running = false;
});

for (let turn = 0; running; turn++) {
  await sendSDDSTopicData("sweep", Uint8Array.of(turn % 256));
  await sendSDDSTopicData("tracks", JSON.stringify({ turn, bearing: (turn * 7) % 360 }));
  await sleep(100);
}
await closeSDDS();
