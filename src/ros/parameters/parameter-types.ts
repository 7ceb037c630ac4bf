import { resolveMessage, resolveService } from "../types/index.js";

export type ParameterTypes = Awaited<ReturnType<typeof resolveParameterTypes>>;

/** The types of `/parameter_events`, and of each parameter service by its name. */
export async function resolveParameterTypes() {
  return {
    event: await resolveMessage("rcl_interfaces/msg/ParameterEvent"),
    get_parameters: await resolveService("rcl_interfaces/srv/GetParameters"),
    get_parameter_types: await resolveService("rcl_interfaces/srv/GetParameterTypes"),
    describe_parameters: await resolveService("rcl_interfaces/srv/DescribeParameters"),
    list_parameters: await resolveService("rcl_interfaces/srv/ListParameters"),
    set_parameters: await resolveService("rcl_interfaces/srv/SetParameters"),
    set_parameters_atomically: await resolveService("rcl_interfaces/srv/SetParametersAtomically"),
  };
}
