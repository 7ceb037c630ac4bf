import { type Command, InvalidArgumentError, Option } from "commander";
import { LAST_PORT } from "../base/locator.js";
import type { NetworkQosPolicy, PartialQos } from "../index.js";
import { completeSecurity } from "../qos/network-variables.js";
import { LAST_DOMAIN_ID } from "../transport/ports.js";
import { notBlank, wholeNumber } from "./option-values.js";

/** What `addDomainOptions` adds to a command's flags. */
export interface DomainFlags {
  readonly domain?: number;
  readonly interface?: string[];
  readonly peer?: string[];
  readonly port?: number;
  readonly advertise?: string;
  readonly secretKeyFile?: string;
  readonly allowedKey?: string[];
  /** No option sets this. It holds the settings of a command that joins as a ROS 2 node does. */
  readonly network?: PartialQos<NetworkQosPolicy>;
}

/** Collects the values of a repeated option, each of which may be a list. */
function listOption(separator: RegExp): (text: string, earlier?: string[]) => string[] {
  return (text, earlier = []) => {
    const entries = text.split(separator).flatMap((entry) => entry.trim() || []);
    if (entries.length === 0) throw new InvalidArgumentError("It is empty.");
    return [...earlier, ...entries];
  };
}

const addToList = listOption(/[\s,]/);
/** An interface's name may have spaces. */
const addInterfaces = listOption(/,/);

function participantPortOption(): Option {
  const option = new Option("--port <number>", "one fixed port, for TCP and UDP (default: DCPS_PORT)");
  return option.argParser(wholeNumber(1, LAST_PORT));
}

interface DomainOptionSettings {
  /** A command that has a `--port` of its own gives it here, and must keep it from the participant. */
  readonly portOption?: Option;
  /** False for a command that never applies `withRosEnvironment`, so that its help leaves out those defaults. */
  readonly mayJoinRos?: boolean;
}

export function addDomainOptions(
  command: Command,
  { portOption = participantPortOption(), mayJoinRos = true }: DomainOptionSettings = {},
): Command {
  const orForRos = (value: string) => (mayJoinRos ? `, or ${value} for ROS 2` : "");
  return command
    .option(
      "-d, --domain <id>",
      `the domain to join (default: 0${orForRos("ROS_DOMAIN_ID")})`,
      wholeNumber(0, LAST_DOMAIN_ID),
    )
    .option(
      "--interface <name>",
      `a name, an address or "all"; may be repeated (default: DCPS_INTERFACE, else loopback${orForRos("all")})`,
      addInterfaces,
    )
    .option(
      "--peer <host>",
      "a host, host:port or tcp://host:port to contact; may be repeated (default: DCPS_PEERS)",
      addToList,
    )
    .addOption(portOption)
    .option(
      "--advertise <host>",
      "the host or host:port at which others reach this command (default: DCPS_ADVERTISE)",
      (text) => notBlank(text).trim(),
    )
    .option(
      "--secret-key-file <file>",
      "join securely, by this file from dcps keygen (default: DCPS_SECRET_KEY_FILE)",
      notBlank,
    )
    .option("--allowed-key <key>", "a public key to admit; may be repeated (default: DCPS_ALLOWED_KEYS)", addToList)
    .hook("preAction", () => {
      const { security } = networkOf(command.opts<DomainFlags>());
      if (!security || (security.secret_key_file && security.allowed_keys)) return;
      command.error(
        "error: --secret-key-file and --allowed-key go together. " +
          "Give the other too, or its variable: DCPS_SECRET_KEY_FILE or DCPS_ALLOWED_KEYS.",
      );
    });
}

/** The fields that the options set. One half of `security` may come from its variable. */
export function networkOf(flags: DomainFlags): PartialQos<NetworkQosPolicy> {
  const { secretKeyFile: secret_key_file, allowedKey: allowed_keys } = flags;
  const isSecure = secret_key_file !== undefined || allowed_keys !== undefined;
  return {
    interface: flags.interface,
    peers: flags.peer,
    port: flags.port,
    advertise: flags.advertise,
    security: isSecure ? completeSecurity(process.env, { secret_key_file, allowed_keys }) : undefined,
    ...flags.network,
  };
}
