import { select } from "d3-selection";
import { zoom, zoomIdentity } from "d3-zoom";
import type { RefObject } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";

/** Lets the user pan and zoom `frame`. */
export function useZoom(frame: RefObject<HTMLDivElement>) {
  const [transform, setTransform] = useState(zoomIdentity);
  const zoomer = useMemo(() => zoom<HTMLDivElement, unknown>().scaleExtent([0.5, 30]), []);
  const zoomed = () => select(frame.current as HTMLDivElement);

  useEffect(() => void zoomed().call(zoomer.on("zoom", (event) => setTransform(event.transform))), []);
  return {
    transform,
    zoomBy: (factor: number) => zoomer.scaleBy(zoomed(), factor),
    resetZoom: () => zoomer.transform(zoomed(), zoomIdentity),
  };
}
