// Run by `npm run schema`, after a change to what configuration or profile files may hold.
import { writeFileSync } from "node:fs";
import { shippedSchema } from "../dist/src/bus/shipped-schema.js";

writeFileSync(new URL("../schema/dcps.schema.json", import.meta.url), JSON.stringify(shippedSchema()));
