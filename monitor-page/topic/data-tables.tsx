import { formatExactTime } from "../format.js";
import { Badge } from "../parts.js";
import type { TopicData } from "../protocol.js";

interface ChoiceProps {
  readonly plotted: string;
  onChoose(choice: string): void;
}

export function Members({ members, plotted, onChoose }: Pick<TopicData, "members"> & ChoiceProps) {
  if (members.length === 0) return <p class="note">None yet.</p>;
  return (
    <div class="bounded">
      <table class="data">
        <tbody>
          {members.map(({ path, text, isNumeric }) => (
            <tr key={path}>
              <th scope="row">
                {isNumeric ? (
                  <button type="button" title="Plot it" aria-pressed={path === plotted} onClick={() => onChoose(path)}>
                    {path}
                  </button>
                ) : (
                  path
                )}
              </th>
              <td>{text}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Samples({ samples }: Pick<TopicData, "samples">) {
  if (samples.length === 0) return <p class="note">None yet.</p>;
  return (
    <div class="bounded">
      <table class="data">
        <thead>
          <tr>
            <th class="time">Received</th>
            <th>Sample</th>
          </tr>
        </thead>
        <tbody>
          {samples.map(({ time, writer, text }, index) => (
            <tr key={index} title={`From ${writer}`}>
              <td class="muted time">{formatExactTime(time)}</td>
              <td>{text}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Instances({ instances, plotted, onChoose }: Pick<TopicData, "instances"> & ChoiceProps) {
  return (
    <div class="bounded">
      <table class="data">
        <thead>
          <tr>
            <th>Key</th>
            <th>State</th>
            <th class="number">Samples</th>
            <th class="time">Changed</th>
          </tr>
        </thead>
        <tbody>
          {instances.map(({ id, key, state, samples, time }) => {
            const isPlotted = id === plotted;
            return (
              <tr key={id}>
                <td>
                  <button
                    type="button"
                    title="Plot only this"
                    aria-pressed={isPlotted}
                    onClick={() => onChoose(isPlotted ? "" : id)}
                  >
                    {key || "(no key)"}
                  </button>
                </td>
                <td>
                  <Badge state={state} />
                </td>
                <td class="number">{samples}</td>
                <td class="muted time">{formatExactTime(time)}</td>
              </tr>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}
