import { DATAWRITER_QOS_DEFAULT, RETCODE_BAD_PARAMETER } from "dcps";
import { SimulatedNetwork } from "dcps/testing";
import { expect, test } from "vitest";
import { join } from "../support/simulation.js";

test.each(["create_publisher", "create_subscriber"])(
  "after %s, copy_from_topic_qos drops no mistake",
  async (create) => {
    const { participant, topic } = await join(new SimulatedNetwork());
    const factory = participant[create]();
    const refusal = (text) =>
      expect.objectContaining({ code: RETCODE_BAD_PARAMETER, message: expect.stringContaining(text) });
    expect(() => factory.copy_from_topic_qos({ histroy: { depth: 5 } }, {})).toThrow(refusal('mean "history"'));
    expect(() => factory.copy_from_topic_qos({}, { deadline: { period: 5 } })).toThrow(refusal("deadline.period"));
    expect(() => factory.copy_from_topic_qos({}, topic)).toThrow(refusal("get_qos()"));
    expect(() => factory.copy_from_topic_qos({})).toThrow(refusal("topic_qos is undefined"));
    expect(factory.copy_from_topic_qos(DATAWRITER_QOS_DEFAULT, { history: { depth: 5 } }).history.depth).toBe(5);
  },
);
