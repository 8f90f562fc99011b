import { h } from "./dom.js";
import { about, duration } from "./format.js";
import { keptMs } from "./rates.js";

/** @import {Series} from "./rates.js" */

/**
 * Returns a round number that is no lower than any rate.
 * @param {Series} series
 */
function ceiling(series) {
  const highest = Math.max(1, ...series.points.map((point) => point.rate || 0));
  const power = 10 ** Math.floor(Math.log10(highest));
  return power * ([1, 2, 3, 4, 6, 8].find((step) => step * power >= highest) ?? 10);
}

/**
 * The plot widens until it has all that is kept, so that it does not begin almost empty.
 * @param {Series} series
 */
function spanMs({ points }) {
  const seen = (points.at(-1)?.at ?? 0) - (points[0]?.at ?? 0);
  return Math.min(Math.max(seen, 20_000), keptMs);
}

/**
 * Draws the line, with a break wherever the rate is not known.
 * @param {Series} series
 * @param {number} top
 */
function curve(series, top) {
  const now = series.points.at(-1)?.at ?? 0;
  const span = spanMs(series);
  /** @type {number[][][]} */
  const stretches = [[]];
  for (const { at, rate } of series.points) {
    if (Number.isNaN(rate)) stretches.push([]);
    else stretches.at(-1)?.push([Math.max(0, 100 - (100 * (now - at)) / span), 100 - (100 * rate) / top]);
  }
  const drawn = stretches.filter((points) => points.length > 0);
  return [
    h("path.area", { d: drawn.map((all) => `M${all[0][0]},100L${all.join("L")}V100Z`).join("") }),
    h("path.curve", { d: drawn.map((all) => `M${all.join("L")}`).join("") }),
  ];
}

const canvas = { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img" };

/** @param {Series} series */
export function sparkline(series) {
  return h("svg.spark", { ...canvas, "aria-label": "Recent rate" }, ...curve(series, ceiling(series)));
}

/** @param {Series} series */
export function plot(series) {
  const top = ceiling(series);
  const rules = [0, 50, 100].map((y) => h("line", { x1: 0, x2: 100, y1: y, y2: y }));
  const label = (/** @type {string} */ text) => h("span", {}, text);
  return h(
    "div.plot",
    {},
    h("div.heights", {}, ...[top, top / 2, 0].map(about).map(label)),
    h("svg", { ...canvas, "aria-label": `${about(series.latest)} records a second` }, ...rules, ...curve(series, top)),
    h("div.times", {}, label(`${duration(Math.round(spanMs(series) / 1000))} ago`), label("now")),
  );
}
