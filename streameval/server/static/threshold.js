// The slider, with the ROC curve and the confusion matrix that follow it.

import { roc } from "./charts.js";
import { $, count, figure, html, metric, name, percent, put, short } from "./text.js";

let data = null;
let wanted = null; // a threshold, since each refresh brings other points; null is the model's own

$("slider").oninput = () => choose(data.points[$("slider").value].threshold);
$("own").onclick = () => choose(null);

function choose(value) {
  wanted = value;
  threshold(data);
}

export function threshold(latest) {
  if (latest.model.name !== data?.model.name) wanted = null;
  data = latest;
  const { points, labels } = data;
  const own = points.find((point) => point.threshold === data.threshold);
  $("explorer").hidden = !points.length;
  $("no-points").hidden = points.length > 0;
  $("own").hidden = !own || wanted == null || wanted === own.threshold;
  if (!points.length) return;

  const goal = wanted ?? (own ?? points[points.length >> 1]).threshold;
  const gap = (point) => Math.abs(point.threshold - goal);
  const chosen = points.reduce((best, point) => (gap(point) < gap(best) ? point : best));
  Object.assign($("slider"), { max: points.length - 1, value: points.indexOf(chosen) });
  $("slider").setAttribute("aria-valuetext", short(chosen.threshold));
  $("cut").title = chosen.threshold;
  put($("cut"), short(chosen.threshold));
  put($("own"), `Back to the model's ${short(data.threshold)}`);
  roc($("roc"), points, chosen, own);

  const [negative, positive] = [labels[0] ?? "negative", labels[1] ?? "positive"];
  const row = (label, cells) => {
    const sum = chosen[cells[0]] + chosen[cells[1]];
    return html("tr", {}, html("th", {}, "Truly ", name(label)), cells.map((cell) =>
      html("td", { id: cell, "--share": sum && chosen[cell] / sum },
        html("span", {}, count(chosen[cell])), html("small", {}, percent(sum ? chosen[cell] / sum : null)))));
  };
  put($("matrix"),
    html("thead", {}, html("tr", {}, html("td"), [negative, positive].map((label) => html("th", {}, "Predicted ", name(label))))),
    html("tbody", {}, row(negative, ["tn", "fp"]), row(positive, ["fn", "tp"])));
  put($("rates"), Object.entries(data.rates).map(([key, title]) => figure(title, metric(chosen[key]))));
}
