import { instrument } from "dcps/telemetry";
import { SimulatedNetwork } from "dcps/testing";

console.log(typeof instrument(await new SimulatedNetwork().factory.create_participant(0)));
