import { useEffect, useRef, useState } from "preact/hooks";
import { Card } from "../parts.js";
import type { TopicData } from "../protocol.js";
import { setParameter } from "../route.js";
import { Chart } from "./chart.js";
import { Instances, Members, Samples } from "./data-tables.js";

interface Props {
  readonly data: TopicData;
  readonly time: number;
  readonly parameters: URLSearchParams;
}

/** The plot, the instances and the samples. They can be paused together, for reading and copying. */
export function DataCards(live: Props) {
  const [paused, setPaused] = useState<Props>();
  const { data, time } = paused ?? live;
  const member = live.parameters.get("member") ?? "";
  const instance = live.parameters.get("instance") ?? "";
  const numeric = data.members.filter(({ isNumeric }) => isNumeric);
  // The stamp in the header of a ROS 2 message would make a dull first plot.
  const usual = numeric.find(({ isKey, path }) => !isKey && !path.startsWith("header."))?.path;
  useEffect(() => {
    if (!member && usual) setParameter("member", usual);
  }, [member, usual]);
  // The field is left alone between choices, so that new data does not undo what is being typed.
  const field = useRef<HTMLInputElement>(null);
  const isEmpty = data.instances.length === 0;
  useEffect(() => {
    if (field.current) field.current.value = member;
  }, [member, isEmpty]);
  const choose = (parameter: string, value: string) => {
    setPaused(undefined);
    setParameter(parameter, value);
  };

  if (isEmpty) return <p class="card wide note">No sample has arrived since this topic was opened.</p>;
  const tools = (
    <>
      <label>
        Member{" "}
        <input
          ref={field}
          list="members"
          placeholder="pose.x, ranges[3]"
          spellcheck={false}
          onChange={({ currentTarget }) => choose("member", currentTarget.value.trim())}
        />
      </label>
      <datalist id="members">
        {numeric.map(({ path }) => (
          <option key={path} value={path} />
        ))}
      </datalist>
      {instance && (
        <button type="button" onClick={() => choose("instance", "")}>
          All instances
        </button>
      )}
      <button type="button" onClick={() => setPaused(paused ? undefined : live)}>
        {paused ? "Resume" : "Pause"}
      </button>
    </>
  );
  return (
    <>
      <Card title={paused ? "Plot (paused)" : "Plot"} tools={tools}>
        <PlotOrNote plot={data.plot} time={time} member={member} instance={instance} />
      </Card>
      <Card title="Newest sample">
        <Members members={data.members} plotted={member} onChoose={(path) => choose("member", path)} />
      </Card>
      <Card title="Latest samples">
        <Samples samples={data.samples} />
      </Card>
      <Card title={`Instances (${data.hasMoreInstances ? "more than " : ""}${data.instances.length})`}>
        <Instances instances={data.instances} plotted={instance} onChoose={(id) => choose("instance", id)} />
        {data.hasMoreInstances && (
          <p class="note">
            The topic has other instances, which are not listed and cannot be plotted. The rate and the latest samples
            include them{data.mayShowWeakerWriters && ", perhaps also from writers that do not own them"}.
          </p>
        )}
      </Card>
    </>
  );
}

function PlotOrNote(props: { plot: TopicData["plot"]; time: number; member: string; instance: string }) {
  const { plot, time, member, instance } = props;
  const series = plot?.series ?? [];
  const hasOnlyGaps = series.length > 0 && series.every(({ values }) => values.every((value) => value === null));
  return (
    <>
      {plot && series.length > 0 ? (
        <Chart plot={plot} time={time} />
      ) : (
        <p class="note chart">
          {member
            ? `Waiting for a sample${instance && " of the chosen instance"} with a number in ${member}.`
            : "Name a numeric member to plot it."}
        </p>
      )}
      {hasOnlyGaps && <p class="note">Every value so far is NaN or infinite.</p>}
      {plot?.hasMoreSeries && <p class="note">Only these instances are plotted. Choose any other below.</p>}
    </>
  );
}
