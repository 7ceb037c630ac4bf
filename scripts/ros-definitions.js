// The standard interfaces of ROS 2, as the text of their files. Messages come from @foxglove/rosmsg-msgs-common. Its
// files are read, because what it exports has no `wstring` and gives `byte` as `uint8`, which changes a type's hash.
import { readdirSync, readFileSync } from "node:fs";

export const DEFINITIONS_PACKAGE = "node_modules/@foxglove/rosmsg-msgs-common";

const OUTCOME = "bool success; string message";
const NAMES = "string[] names";
const constants = (type, prefix, names) => names.map((name, value) => `${type} ${prefix}${name}=${value}`).join("; ");

/** The package has no service or action. These are their fields, with a text for each section. */
const FIELDS = {
  "action_msgs/srv/CancelGoal": [
    "GoalInfo goal_info",
    `${constants("int8", "ERROR_", ["NONE", "REJECTED", "UNKNOWN_GOAL_ID", "GOAL_TERMINATED"])};
     int8 return_code; GoalInfo[] goals_canceling`,
  ],
  "composition_interfaces/srv/ListNodes": ["", "string[] full_node_names; uint64[] unique_ids"],
  "composition_interfaces/srv/LoadNode": [
    `string package_name; string plugin_name; string node_name; string node_namespace; uint8 log_level;
     string[] remap_rules; rcl_interfaces/Parameter[] parameters; rcl_interfaces/Parameter[] extra_arguments`,
    "bool success; string error_message; string full_node_name; uint64 unique_id",
  ],
  "composition_interfaces/srv/UnloadNode": ["uint64 unique_id", "bool success; string error_message"],
  "diagnostic_msgs/srv/AddDiagnostics": ["string load_namespace", OUTCOME],
  "diagnostic_msgs/srv/SelfTest": ["", "string id; byte passed; DiagnosticStatus[] status"],
  "example_interfaces/action/Fibonacci": ["int32 order", "int32[] sequence", "int32[] sequence"],
  "example_interfaces/msg/WString": ["wstring data"],
  "example_interfaces/srv/AddTwoInts": ["int64 a; int64 b", "int64 sum"],
  "example_interfaces/srv/SetBool": ["bool data", OUTCOME],
  "example_interfaces/srv/Trigger": ["", OUTCOME],
  "lifecycle_msgs/srv/ChangeState": ["Transition transition", "bool success"],
  "lifecycle_msgs/srv/GetAvailableStates": ["", "State[] available_states"],
  "lifecycle_msgs/srv/GetAvailableTransitions": ["", "TransitionDescription[] available_transitions"],
  "lifecycle_msgs/srv/GetState": ["", "State current_state"],
  "nav_msgs/srv/GetMap": ["", "OccupancyGrid map"],
  "nav_msgs/srv/GetPlan": [
    "geometry_msgs/PoseStamped start; geometry_msgs/PoseStamped goal; float32 tolerance",
    "Path plan",
  ],
  "nav_msgs/srv/LoadMap": [
    "string map_url",
    `${constants("uint8", "RESULT_", ["SUCCESS", "MAP_DOES_NOT_EXIST", "INVALID_MAP_DATA", "INVALID_MAP_METADATA"])};
     uint8 RESULT_UNDEFINED_FAILURE=255; OccupancyGrid map; uint8 result`,
  ],
  "nav_msgs/srv/SetMap": ["OccupancyGrid map; geometry_msgs/PoseWithCovarianceStamped initial_pose", "bool success"],
  "rcl_interfaces/srv/DescribeParameters": [NAMES, "ParameterDescriptor[] descriptors"],
  "rcl_interfaces/srv/GetLoggerLevels": [NAMES, "LoggerLevel[] levels"],
  "rcl_interfaces/srv/GetParameters": [NAMES, "ParameterValue[] values"],
  "rcl_interfaces/srv/GetParameterTypes": [NAMES, "uint8[] types"],
  "rcl_interfaces/srv/ListParameters": [
    "uint64 DEPTH_RECURSIVE=0; string[] prefixes; uint64 depth",
    "ListParametersResult result",
  ],
  "rcl_interfaces/srv/SetLoggerLevels": ["LoggerLevel[] levels", "SetLoggerLevelsResult[] results"],
  "rcl_interfaces/srv/SetParameters": ["Parameter[] parameters", "SetParametersResult[] results"],
  "rcl_interfaces/srv/SetParametersAtomically": ["Parameter[] parameters", "SetParametersResult result"],
  "sensor_msgs/srv/SetCameraInfo": ["CameraInfo camera_info", "bool success; string status_message"],
  "std_srvs/srv/Empty": ["", ""],
  "std_srvs/srv/SetBool": ["bool data", OUTCOME],
  "std_srvs/srv/Trigger": ["", OUTCOME],
  "visualization_msgs/srv/GetInteractiveMarkers": ["", "uint64 sequence_number; InteractiveMarker[] markers"],
};

/** The messages of std_msgs that example_interfaces does not repeat. */
const NOT_EXAMPLES = /\/(ColorRGBA|Header)$/;

function messagesOf(distro) {
  const folder = `${DEFINITIONS_PACKAGE}/msgdefs/ros2${distro}`;
  const paths = readdirSync(folder, { recursive: true }).filter((path) => /^(?!test_msgs).*\.msg$/.test(path));
  // A line of equals signs is followed by the messages that this one uses.
  const read = (path) => readFileSync(`${folder}/${path}`, "utf8").split(/^=+$/m)[0];
  return paths.sort().map((path) => [path.replaceAll("\\", "/").slice(0, -".msg".length), read(path)]);
}

/** The lines of a message that are not comments or constants. */
const fieldsIn = (text) =>
  text
    .replace(/#.*|^\s*\w+\s+\w+\s*=.*/gm, "")
    .trim()
    .split(/\s+/)
    .join(" ");

/** Jazzy's definitions, and those of Humble that have other fields or defaults. */
export function standardDefinitions() {
  const messages = messagesOf("jazzy");
  const examples = messages
    .filter(([name]) => name.startsWith("std_msgs/") && !NOT_EXAMPLES.test(name))
    .map(([name, text]) => [name.replace("std_msgs", "example_interfaces"), text.replace(/#.*/g, "")]);
  const others = Object.entries(FIELDS).map(([name, sections]) => [
    name,
    sections.join(";---;").replace(/;\s*/g, "\n"),
  ]);
  const jazzy = Object.fromEntries([...messages, ...examples, ...others]);
  const humble = Object.fromEntries(
    messagesOf("humble").filter(([name, text]) => fieldsIn(text) !== fieldsIn(jazzy[name])),
  );
  return { jazzy, humble };
}

/** The interfaces that Humble defines otherwise, with those that hold one of them. */
export function changedInHumble({ jazzy, humble }) {
  const changed = new Set(Object.keys(humble));
  for (const name of changed) {
    const use = new RegExp(`(^|[ /])${name.split("/").at(-1)}[ []`);
    for (const [other, text] of Object.entries(jazzy)) if (use.test(fieldsIn(text))) changed.add(other);
  }
  return [...changed];
}
