/** The USER_DATA policy that holds `text`, which ROS 2 reads as `key=value;` pairs. */
export function userData(text: string): { value: Uint8Array } {
  return { value: Buffer.from(text) };
}

/** Announces a type's hash. Without it, a node of Jazzy on Cyclone DDS prints a warning for the endpoint. */
export function userDataWithHash(hash: string, otherPairs = ""): { value: Uint8Array } {
  return userData(`${otherPairs}typehash=${hash};`);
}

export function hasUserDataKey(bytes: Uint8Array, key: string): boolean {
  return Buffer.from(bytes)
    .toString()
    .split(";")
    .some((pair) => pair.startsWith(`${key}=`));
}
