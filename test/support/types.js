import { loadTypes } from "dcps/codegen";

export const { MessageTypeSupport, BlobTypeSupport } = await loadTypes({
  text: `
    struct Message { @key uint32 id; uint32 seq; };
    struct Blob { @key uint32 id; uint32 seq; sequence<octet> bytes; };`,
});
