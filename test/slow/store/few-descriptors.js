// node few-descriptors.js USER DIRECTORY main|worker
// Opens a store with no descriptor free, then with one, and so on until it opens. Prints the code of each failure.
import { closeSync, openSync, writeSync } from "node:fs";
import { devNull } from "node:os";
import { isMainThread, Worker } from "node:worker_threads";
import { USERS } from "../../store/store-users.js";

const MAX_FREE = 40;
const [user, directory, thread] = process.argv.slice(2);

async function withFreeDescriptors(free, action) {
  const taken = [];
  try {
    while (taken.length < 1000) taken.push(openSync(devNull));
  } catch {
    for (const descriptor of taken.splice(0, free)) closeSync(descriptor);
  }
  return action().finally(() => taken.map((descriptor) => closeSync(descriptor)));
}

if (isMainThread && thread === "worker") new Worker(new URL(import.meta.url), { argv: [user, directory] });
else {
  // The first round creates the store. The second finds it there, and so checks it in another process.
  for (const id of [1, 2]) {
    let opened;
    for (let free = 0; !opened && free <= MAX_FREE; free++) {
      opened = await withFreeDescriptors(free, () => USERS[user](directory)).catch((error) => {
        writeSync(1, `${error.message.replace(/\(EMFILE\).*/, "")}\n`);
      });
    }
    await opened.store([id]);
    writeSync(1, `${await opened.count()} stored\n`);
    await opened.close();
  }
}
