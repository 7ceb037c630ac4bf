import { checkArgument, servicesOfAny, setInstrumentation } from "../dcps/extension.js";
import { DomainParticipant } from "../index.js";
import { loadApi } from "./api.js";
import { ParticipantMetrics } from "./participant-metrics.js";
import { ParticipantTracer } from "./participant-tracer.js";

/** The telemetry of one participant, which all the calls of `instrument` on it share. */
interface Installation {
  readonly callers: Set<object>;
  uninstall(): void;
}

const installations = new WeakMap<DomainParticipant, Installation>();

/**
 * Reports the participant's metrics and traces through `@opentelemetry/api`, and returns a function that stops it.
 * After several calls on one participant, everything is reported once, until each call has been stopped.
 */
export function instrument(participant: DomainParticipant): () => void {
  const wanted = "what create_participant resolves to, a node's participant, or one of a bus's participants";
  checkArgument(participant instanceof DomainParticipant, "The participant", participant, wanted);
  const domain = participant.get_domain_id();
  const installation = installations.get(participant) ?? install(participant, domain);
  installations.set(participant, installation);
  const caller = {};
  installation.callers.add(caller);
  return () => {
    if (!installation.callers.delete(caller) || installation.callers.size > 0) return;
    installations.delete(participant);
    installation.uninstall();
  };
}

function install(participant: DomainParticipant, domain: number): Installation {
  const api = loadApi();
  const services = servicesOfAny(participant);
  const metrics = new ParticipantMetrics(api, participant, domain);
  const tracer = new ParticipantTracer(api, services, domain);
  setInstrumentation(participant, {
    startWrite(writer, headers) {
      metrics.noticeProvider();
      return tracer.startWrite(writer, headers);
    },
    onAccess(reader, samples) {
      metrics.noticeProvider();
      tracer.onAccess(reader, samples);
    },
    startSend(kind, name, headers) {
      if (kind === "message") metrics.countMessage("sent", name);
      return tracer.startSend(kind, name, headers);
    },
    traceHandler(operation, handler) {
      if (operation.delivery) metrics.countMessage("consumed", operation.name, operation.delivery.group);
      return tracer.traceHandler(operation, handler);
    },
    onDeleted: (endpoint) => metrics.onDeleted(endpoint),
  });
  const cancelOnClose = services.onClose(async () => metrics.onClosed());
  return {
    callers: new Set(),
    uninstall() {
      cancelOnClose();
      setInstrumentation(participant, undefined);
      metrics.stop();
    },
  };
}
