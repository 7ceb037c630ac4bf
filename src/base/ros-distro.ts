/** The releases of ROS 2 whose standard definitions are at hand. */
export type RosDistro = "humble" | "jazzy";

/** The release whose definitions apply: Humble if `ROS_DISTRO` names it, and otherwise Jazzy. */
export function rosDistro(): RosDistro {
  return process.env.ROS_DISTRO?.trim().toLowerCase() === "humble" ? "humble" : "jazzy";
}
