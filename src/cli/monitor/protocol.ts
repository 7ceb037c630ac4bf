// What the page asks for, and what it gets. The page polls, so the server keeps no queue or connection for it, and a
// page that stops asking costs nothing. Times are milliseconds since 1970.

/** A topic's name, as `encodeURIComponent` gives it. */
export type TopicId = string;

/** What a page is looking at, and what it already has. It travels as the parameters of `GET /state`. */
export interface Query {
  /** The `session` of the last answer. If that was another process's, `version` and `logged` count for nothing. */
  readonly session?: string;
  /** The `version` of the domain that the page has. */
  readonly version?: string;
  /** The `id` of the last log entry that the page has. */
  readonly logged?: string;
  /** The topics whose rates are on screen, with commas between them. */
  readonly measure?: string;
  readonly topic?: TopicId;
  /** The path of the member to plot. */
  readonly member?: string;
  /** The `id` of the only instance to plot. */
  readonly instance?: string;
}

export interface Answer {
  readonly session: string;
  readonly time: number;
  /** Absent if the page has this version. */
  readonly domain?: DomainView;
  /** The entries that the page lacks, oldest first. */
  readonly log: LogEntry[];
  /** Every topic that the monitor is subscribed to, for any page. */
  readonly traffic: Traffic[];
  readonly topic?: TopicDetails;
}

export interface DomainView {
  readonly version: number;
  /** Such as "domain 0, interface loopback". */
  readonly scope: string;
  readonly participants: ParticipantView[];
  readonly topics: TopicView[];
  /** The first of the `mismatchCount`. */
  readonly mismatches: MismatchView[];
  readonly mismatchCount: number;
  /** What keeps participants apart. */
  readonly problems: string[];
  /** What to try, if the domain is empty. */
  readonly advice: string[];
}

export interface ParticipantView {
  /** Its GUID prefix. */
  readonly id: string;
  /** The name of its only ROS 2 node, or else its own. */
  readonly name: string;
  readonly label: string;
  readonly vendor: string;
  readonly address: string;
  readonly nodes: string[];
  readonly isLost: boolean;
}

/** `lost` is an endpoint whose participant's lease has ended, and `not alive` a writer whose own lease has. */
export type EndpointState = "ok" | "mismatch" | "not alive" | "lost";

export interface EndpointView {
  readonly role: "writer" | "reader";
  readonly participant: string;
  readonly state: EndpointState;
}

export interface TopicView {
  readonly id: TopicId;
  readonly name: string;
  readonly rosName?: string;
  readonly typeNames: string[];
  /** Whether ROS 2 made it for its graph, a service or an action, or gives it to every node. */
  readonly isInternal: boolean;
  readonly endpoints: EndpointView[];
}

export interface MismatchView {
  /** The writer's topic, which differs from the reader's if one is misspelt. */
  readonly topic: Pick<TopicView, "id" | "name">;
  readonly writer: string;
  readonly reader: string;
  /** The ids of the writer's participant and of the reader's. */
  readonly participants: string[];
  readonly causes: { readonly cause: string; readonly explanation: string }[];
}

export interface LogEntry {
  readonly id: number;
  readonly time: number;
  readonly kind: "joined" | "left" | "lost" | "not alive" | "alive";
  readonly text: string;
  readonly topic?: Pick<TopicView, "id" | "name">;
}

/** What reaches the monitor, in a second. */
export interface Rates {
  readonly samples: number;
  readonly bytes: number;
  /** The samples that were written, and did not arrive. */
  readonly missed: number;
}

export interface Traffic {
  readonly topic: TopicId;
  /** Absent until it has been measured for long enough. */
  readonly rates?: Rates;
  /** The writers that the rates and samples leave out, since the monitor reads a topic with one type. */
  readonly otherTypeWriters?: number;
  /** Why the topic cannot be read at all. */
  readonly failure?: string;
}

export interface TopicDetails {
  readonly id: TopicId;
  /** The first of the `endpointCount`, those in trouble first. */
  readonly endpoints: EndpointDetails[];
  readonly endpointCount: number;
  readonly mismatches: MismatchView[];
  readonly mismatchCount: number;
  /** The lines of the type's IDL. */
  readonly idl?: string[];
  /** Why the samples cannot be shown. */
  readonly typeProblem?: string;
  readonly data?: TopicData;
}

export interface EndpointDetails extends EndpointView {
  readonly label: string;
  /** Each policy's name and value. */
  readonly qos: Record<string, string>;
  /** The policies that keep it from matching. */
  readonly causes: string[];
}

export interface TopicData {
  readonly instances: InstanceView[];
  readonly hasMoreInstances: boolean;
  /** Whether the rates and samples may include what EXCLUSIVE ownership hides, of the instances that are left out. */
  readonly mayShowWeakerWriters: boolean;
  /** Newest first. */
  readonly samples: SampleView[];
  /** The members of the newest sample. */
  readonly members: MemberView[];
  readonly plot?: PlotView;
}

export interface InstanceView {
  /** A hash of the key, so that a link to an instance means the same one to any run of the monitor. */
  readonly id: string;
  /** Empty if the type has no key. */
  readonly key: string;
  readonly state: "alive" | "disposed" | "no writers";
  readonly samples: number;
  readonly time: number;
}

export interface SampleView {
  readonly time: number;
  readonly writer: string;
  readonly text: string;
}

export interface MemberView {
  /** Such as `pose.position.x` or `ranges[3]`. */
  readonly path: string;
  readonly text: string;
  readonly isNumeric: boolean;
  readonly isKey: boolean;
}

export interface PlotView {
  readonly member: string;
  /** One for each instance. A value that is not finite is null. */
  readonly series: { readonly label: string; readonly times: number[]; readonly values: (number | null)[] }[];
  readonly hasMoreSeries: boolean;
}
