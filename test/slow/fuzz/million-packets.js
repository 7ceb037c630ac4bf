import { fuzzPackets } from "../../fuzz/packets.js";

const result = await fuzzPackets(2, 1_000_000);
console.log(JSON.stringify({ ...result, peakKibibytes: process.resourceUsage().maxRSS }));
