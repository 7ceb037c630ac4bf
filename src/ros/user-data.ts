/** The USER_DATA policy that holds `text`, which ROS 2 reads as `key=value;` pairs. */
export function userData(text: string): { value: Uint8Array } {
  return { value: Buffer.from(text) };
}

export function hasUserDataKey(bytes: Uint8Array, key: string): boolean {
  return Buffer.from(bytes)
    .toString()
    .split(";")
    .some((pair) => pair.startsWith(`${key}=`));
}
