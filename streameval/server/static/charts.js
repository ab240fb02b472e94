// The charts, as SVG drawn at the size of the box that holds each.

import { compact, percent, seconds, short, svg, when } from "./text.js";

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Round values that cover low to high in about `wanted` steps. */
function ticks(low, high, wanted) {
  const rough = (high - low || 1) / wanted;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((size) => size * unit >= rough * 0.999);
  const first = Math.floor(low / step + 1e-9);
  const steps = Math.max(Math.ceil(high / step - 1e-9) - first, 1);
  return Array.from({ length: steps + 1 }, (_, i) => (first + i) * step);
}

/** Empty axes in `box`. `xs` are the ticks across, whose ends are the ends of the axis. */
function axes(box, title, height, xs, xText, ys, yText, bottom = 20) {
  const width = box.clientWidth, left = 38, top = 6;
  const scale = (marks, from, to) => (v) =>
    from + ((v - marks[0]) / (marks.at(-1) - marks[0] || 1)) * (to - from);
  const x = scale(xs, left, width - 2), y = scale(ys, height - bottom, top);
  const anchor = (i) => (i === 0 ? "start" : i === xs.length - 1 ? "end" : "middle");
  const root = svg("svg", { width, height, role: "img", "aria-label": title },
    ys.map((v) => svg("line", { class: "grid", x1: left, x2: width - 2, y1: y(v), y2: y(v) })),
    ys.map((v) => svg("text", { x: left - 6, y: y(v) + 4, "text-anchor": "end" }, yText(v))),
    xs.map((v, i) => svg("text", { x: x(v), y: height - bottom + 16, "text-anchor": anchor(i) }, xText(v))),
  );
  box.replaceChildren(root);
  const add = (...parts) => root.appendChild(svg(...parts));
  const trace = (points) => "M" + points.map(([a, b]) => `${x(a).toFixed(1)},${y(b).toFixed(1)}`).join("L");
  const bar = (kind, from, to, value, gap, tip) => add("rect", {
    class: kind, x: x(from) + gap / 2, width: Math.max(x(to) - x(from) - gap, 0.5),
    y: y(value), height: y(ys[0]) - y(value),
  }, tip && svg("title", {}, tip));
  return { root, x, y, add, trace, bar };
}

const middle = (row) => (seconds(row.start) + seconds(row.end)) / 2;
export const length = (row) => seconds(row.end) - seconds(row.start);

function timeAxes(box, title, height, rows, ys, yText) {
  const ends = [seconds(rows[0].start), seconds(rows.at(-1).end)];
  const roughly = ends[1] - ends[0] > 86400 ? 86400 : 60; // a narrow box has room for a day or a time
  const size = box.clientWidth < 220 ? roughly : length(rows[0]);
  return { ends, ...axes(box, title, height, ends, (t) => when(t, size), ys, yText) };
}

/** Runs of rows that follow one another. A gap in the data stays a gap. */
function runs(rows) {
  const found = [];
  for (const row of rows) {
    if (found.at(-1)?.at(-1).end !== row.start) found.push([]);
    found.at(-1).push(row);
  }
  return found;
}

/** A metric and its interval over time. Gives a function that marks one row, or none. */
export function overTime(box, title, rows, key, spells, onPoint) {
  const known = rows.filter((row) => row[key] != null);
  const bound = (row, side) => row[`${key}_${side}`] ?? row[key];
  // A period with few labels, as the newest often is, stays off the line: by chance it would look
  // like a collapse. The scale only stretches to the nearer end of its interval.
  const usual = median(known.map((row) => row.n));
  const [solid, thin] = [true, false].map((enough) => known.filter((row) => row.n >= usual / 5 === enough));
  const pad = Math.max(median(solid.map((row) => bound(row, "high") - bound(row, "low"))) ?? 0, 0.01) / 2;
  const values = solid.length ? solid.map((row) => row[key]) : [0, 1];
  values.push(...thin.map((row) => clamp(values[0], bound(row, "low"), bound(row, "high"))));
  const ys = ticks(Math.max(Math.min(...values) - pad, 0), Math.min(Math.max(...values) + pad, 1), 4);
  const digits = ys[1] - ys[0] < 0.0099 ? 3 : 2;
  const { root, ends, x, y, add, trace, bar } = timeAxes(box, title, 120, rows, ys, (v) => v.toFixed(digits));
  const inside = (value) => clamp(value, ys[0], ys.at(-1));

  for (const [from, to] of spells) {
    if (from < ends[1] && to > ends[0]) bar("spell", Math.max(from, ends[0]), Math.min(to, ends[1]), ys.at(-1), 0);
  }
  for (const run of runs(solid)) {
    const across = (row) => (run.length > 1 ? [middle(row)] : [seconds(row.start), seconds(row.end)]);
    const edge = (side) => run.flatMap((row) => across(row).map((t) => [t, inside(bound(row, side))]));
    add("path", { class: "band", d: trace([...edge("high"), ...edge("low").reverse()]) + "Z" });
    add("path", { class: "line", d: trace(run.flatMap((row) => across(row).map((t) => [t, row[key]]))) });
  }
  for (const row of thin) {
    add("path", { class: "whisker", d: trace(["low", "high"].map((side) => [middle(row), inside(bound(row, side))])) });
    if (inside(row[key]) === row[key]) add("circle", { class: "ring", r: 2.5, cx: x(middle(row)), cy: y(row[key]) });
  }
  const dot = add("circle", { class: "dot", r: 0 });
  root.onpointermove = ({ clientX }) => {
    const gap = (row) => Math.abs(x(middle(row)) + root.getBoundingClientRect().left - clientX);
    onPoint(rows.reduce((best, row) => (gap(row) < gap(best) ? row : best)));
  };
  return (row) => {
    const at = row?.[key] == null ? { r: 0 } : { r: 5, cx: x(middle(row)), cy: y(inside(row[key])) };
    for (const name in at) dot.setAttribute(name, at[name]);
  };
}

export function roc(box, points, chosen, own) {
  const marks = [0, 0.5, 1], height = Math.min(box.clientWidth, 252);
  const { x, y, add, trace } = axes(box, "ROC curve", height, marks, short, marks, short, 34);
  add("text", { x: x(0.5), y: height - 2, "text-anchor": "middle" }, "False positive rate");
  add("text", { transform: `translate(9 ${y(0.5)}) rotate(-90)`, "text-anchor": "middle" }, "Recall");
  if (chosen.fpr == null || chosen.recall == null) {
    add("text", { x: x(0.5), y: y(0.72), "text-anchor": "middle" }, "The curve needs both labels");
    return;
  }
  const curve = [[1, 1], ...points.map((point) => [point.fpr, point.recall]), [0, 0]];
  add("path", { class: "area", d: trace([...curve, [1, 0]]) });
  add("path", { class: "guide", d: trace([[0, 0], [1, 1]]) });
  add("path", { class: "line", d: trace(curve) });
  if (own) add("circle", { class: "ring", r: 3.5, cx: x(own.fpr), cy: y(own.recall) });
  add("circle", { class: "dot", r: 7, cx: x(chosen.fpr), cy: y(chosen.recall) });
}

export function histogram(box, { edges, shares, reference }, threshold) {
  const ys = ticks(0, Math.max(...shares, ...(reference?.shares ?? [])), 4);
  const xs = edges.filter((_, i) => i % 5 === 0);
  const { add, trace, bar } = axes(box, "Distribution of scores", 200, xs, short, ys, percent);
  shares.forEach((share, i) =>
    bar("bar", edges[i], edges[i + 1], share, 2, `${short(edges[i])} to ${short(edges[i + 1])}: ${percent(share)}`));
  if (reference?.n) {
    const steps = reference.shares.flatMap((share, i) => [[edges[i], share], [edges[i + 1], share]]);
    add("path", { class: "then", d: trace(steps) });
  }
  if (threshold != null && threshold >= edges[0] && threshold <= edges.at(-1)) {
    add("path", { class: "guide", d: trace([[threshold, 0], [threshold, ys.at(-1)]]) });
  }
}

export function volume(box, rows) {
  const ys = ticks(0, Math.max(...rows.map((row) => row.predictions), 3), 3);
  const { bar } = timeAxes(box, "Predictions and labels over time", 150, rows, ys, compact);
  for (const row of rows) {
    const span = [seconds(row.start), seconds(row.end)];
    const tip = `${when(span[0], length(row))}: ${percent(row.coverage)} of ${compact(row.predictions)}`;
    bar("all", ...span, row.predictions, 1.5, tip);
    bar("bar", ...span, row.predictions * (row.coverage ?? 0), 1.5, tip);
  }
}
