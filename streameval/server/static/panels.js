// Each panel of the dashboard, drawn from the data of dashboard.py.

import * as charts from "./charts.js";
import { $, ago, count, duration, figure, html, metric, moment, name, percent, plural, put, seconds, when } from "./text.js";

const STATES = { firing: "Firing", ended: "Ended", resolved: "Resolved" };
const WORST = 6;
const MOST_ALERTS = 100;

export const sliceKey = (tag, value) => `${tag}:${value}`;
const sliceOf = (alert) => alert.slice && sliceKey(...Object.entries(alert.slice)[0]);
const blank = (text) => html("p", { class: "blank" }, text);

export function problems({ status }) {
  $("problems").hidden = !status.problems.length;
  put($("problems"), html("strong", {}, plural(status.problems.length, "problem")),
    html("div", { class: "each" }, status.problems.slice(0, MOST_ALERTS).map((text) => html("p", {}, name(text)))));
}

export function alerts({ alerts, rules, judged, waiting, models, status }, choose) {
  const firing = alerts.filter((alert) => alert.state === "firing").length;
  const watching = judged.length ? `Watching: ${judged.join(", ")}. ` : "";
  const unjudged = waiting.slice(0, WORST).map(({ rule, model, reason }) =>
    `No verdict yet from ${rule}${models.length > 1 && model ? ` on ${model}` : ""}: ${reason}. `).join("");
  const [kind, title, note] = firing ? ["bad", `${plural(firing, "alert")} firing`, ""]
    : !rules.length ? ["", "No alert rules.", "Add some with --alert or --config."]
    : status.problems.length ? ["", "No alerts, but this is no all-clear: see the problems above.", watching + unjudged]
    : [waiting.length || !judged.length ? "" : "good", "No alerts firing.", watching + unjudged];
  const item = (alert) => {
    const about = [models.length > 1 && alert.model, alert.slice && Object.entries(alert.slice)[0].join(" = ")];
    const onclick = () => choose({ where: sliceOf(alert), ...(alert.model && { model: alert.model }) });
    const t = seconds(alert.resolved ?? alert.since);
    return html("li", { class: alert.state },
      html("span", { class: "state" }, STATES[alert.state]),
      html("span", {}, name(alert.rule), " · ",
        html("button", { class: "link", onclick }, name(about.filter(Boolean).join(", ") || "all traffic"))),
      html("span", { class: "message faint" }, alert.message),
      html("time", { class: "faint", title: `${moment(t)} UTC` }, `${alert.resolved ? "ended" : "began"} ${ago(t)}`));
  };
  const scrolled = $("alerts").querySelector("ul")?.scrollTop ?? 0;
  put($("alerts"), html("div", { class: `banner ${kind}` },
    html("strong", {}, title), " ", html("span", { class: "faint" }, note),
    alerts.length > 0 && html("ul", {}, alerts.slice(0, MOST_ALERTS).map(item))));
  $("alerts").querySelector("ul")?.scrollTo(0, scrolled);
  document.title = firing ? `(${firing}) firing · streameval` : "streameval";
}

export function scope({ total, every, model, mixed, hints }) {
  const held = model.counted_until
    ? ` Metrics end at ${moment(seconds(model.counted_until))}: later predictions are still waiting for labels.` : "";
  const provisional = total.provisional ? " These figures are provisional: labels of a backfill may still be coming." : "";
  const notes = [
    total.unknown > 0 && `${count(total.unknown)} with an unknown outcome are left out of the metrics.`,
    total.partial && "These figures are partial: some rows of this slice may have been pooled, or came before its tag was added.",
    total.approximate && "Some counts are approximate: they come from rounded scores.",
    mixed && "The threshold changed in this period: each prediction is counted at the one in force.",
    ...hints.map((hint) => `Nothing matches, as ${hint}`),
  ].filter(Boolean).map((text) => ` ${text}`).join("");
  put($("scope"), `${plural(total.predictions, "prediction")}, ${count(total.n)} evaluated; the newest came `,
    `${ago(seconds(model.newest))}. A point for every ${duration(every)}, with 95% intervals. Times are UTC.${held}${provisional}${notes}`);
}

let pointedAt = null; // the start of the row under the pointer, which outlasts a refresh

export function metrics({ history, total, alerts, model, metrics }, where) {
  const spells = alerts
    .filter((alert) => [null, model.name].includes(alert.model) && (!where || sliceOf(alert) === where))
    .map((alert) => [seconds(alert.since), alert.resolved ? seconds(alert.resolved) : Infinity]);
  const cards = Object.entries(metrics).map(([key, title]) => {
    const [label, reading, box] = [html("p"), html("p", { class: "reading" }), html("div")];
    const head = html("div", { class: "head" }, html("h2", {}, title), label);
    return { key, title, label, reading, box, card: html("section", { class: "card", id: key }, head, reading, box) };
  });
  const point = (row) => {
    pointedAt = row?.start;
    for (const { key, label, reading, mark } of cards) {
      const { [key]: value, [`${key}_low`]: low, [`${key}_high`]: high, n } = row ?? total;
      const note = value == null ? (n ? "undefined" : "no labels") : low == null ? "" : `${metric(low)} – ${metric(high)}`;
      put(label, row ? when(seconds(row.start), charts.length(row)) : "whole period");
      put(reading, html("span", { class: "big" }, metric(value)), html("span", { class: "faint" }, note));
      mark?.(row);
    }
  };
  $("metrics").replaceChildren(...cards.map(({ card }) => card));
  $("metrics").onpointerleave = () => point(null);
  for (const card of history.length ? cards : []) {
    card.mark = charts.overTime(card.box, `${card.title} over time`, history, card.key, merged(spells), point);
  }
  point(history.find((row) => row.start === pointedAt));
}

function merged(spells) {
  const apart = [];
  for (const [from, to] of spells.toSorted((a, b) => a[0] - b[0])) {
    if (apart.length && from <= apart.at(-1)[1]) apart.at(-1)[1] = Math.max(apart.at(-1)[1], to);
    else apart.push([from, to]);
  }
  return apart;
}

export function scores({ scores, threshold, history, has_classes }) {
  const { reference, n } = scores;
  put($("scores").querySelector("h2"), has_classes ? "Latest confidence" : "Latest scores");
  if (scores.shares.some(Boolean)) charts.histogram($("histogram"), scores, threshold);
  else put($("histogram"), blank(n ? "No confidence is logged." : "No predictions lately."));
  put($("legend"),
    html("span", { class: "key now" }, `since ${when(scores.since, history.length ? charts.length(history[0]) : 3600)}`),
    reference?.n > 0 && html("span", { class: "key then" }, "reference"));
  put($("drift"), !has_classes && figure("Flagged", percent(scores.flag_rate)), reference?.n
    ? [has_classes ? figure("PSI of the classes", metric(scores.class_psi)) : figure("In the reference", percent(reference.flag_rate)),
      figure("PSI", metric(scores.psi)), figure("KS", metric(scores.ks))]
    : figure("Reference", reference ? "has no predictions" : "none: set --reference"));
}

export function slices({ slices, slices_age, slice_by, alerts, model, total, metrics }, key, where, choose) {
  // By the top of the interval, so that a small slice does not lead the list by bad luck.
  const [low, high] = ["low", "high"].map((side) => (row) => row[`${key}_${side}`]);
  const ranked = slices.filter((row) => high(row) != null).sort((a, b) => high(a) - high(b));
  const shown = ranked.slice(0, WORST);
  if (!shown.length) {
    const why = slice_by.length ? "No slice has enough labels in this period yet."
      : "This file keeps no slices. Add a tag with `streameval monitor FILE configure --slice-by TAG` to compare countries, devices and so on.";
    return put($("slices"), blank(why));
  }
  const overall = where ? null : total[key];
  const reach = [...shown.flatMap((row) => [low(row), high(row)]), overall ?? shown[0][key]];
  const [least, most] = [Math.min(...reach), Math.max(...reach)];
  const size = (gap) => `${((100 * gap) / (most - least || 1)).toFixed(1)}%`;
  const firing = alerts.filter((alert) => alert.state === "firing" && alert.model === model.name).map(sliceOf);
  const line = (row) => {
    const own = sliceKey(row.tag, row.value);
    return html("tr", { class: firing.includes(own) ? "firing" : "" },
      html("td", {}, html("button", { class: "link", onclick: () => choose({ where: own }) }, name(row.tag), " = ", name(row.value)),
        row.partial && html("span", { class: "faint" }, " (partial)")),
      html("td", { class: "extra" }, count(row.n)),
      html("td", { class: "extra" }, percent(row.coverage)),
      html("td", { class: "value" }, metric(row[key])),
      html("td", { class: "range", title: `${metric(low(row))} – ${metric(high(row))}` }, html("div", {},
        overall != null && html("u", { "--from": size(overall - least) }),
        html("i", { "--from": size(low(row) - least), "--size": size(high(row) - low(row)) }),
        html("b", { "--from": size(row[key] - least) }))));
  };
  const titles = [["Slice"], ["Evaluated", "extra"], ["Labelled", "extra"], [metrics[key]], ["95% interval"]];
  put($("slices"),
    html("table", {},
      html("thead", {}, html("tr", {}, titles.map(([title, kind = ""]) => html("th", { class: kind }, title)))),
      html("tbody", {}, shown.map(line))),
    html("p", { class: "note" }, `${shown.length} of ${count(slices.length)}, by the top of the interval.`,
      overall != null && " The line marks all traffic.",
      slices_age >= 5 && ` As of ${Math.round(slices_age)} s ago.`));
}

export function classes({ classes: { n, worst, metrics } }) {
  if (!worst.length) return put($("per-class"), blank("No labelled predictions in this period yet."));
  const cell = (row, key) =>
    html("td", { class: "value", title: `${metric(row[`${key}_low`])} – ${metric(row[`${key}_high`])}` }, metric(row[key]));
  put($("per-class"),
    html("table", {},
      html("thead", {}, html("tr", {}, ["Class", "Labels", ...Object.values(metrics)].map((title) => html("th", {}, title)))),
      html("tbody", {}, worst.map((row) => html("tr", {}, html("td", {}, name(row.class)), html("td", {}, count(row.positives)),
        Object.keys(metrics).map((key) => cell(row, key)))))),
    html("p", { class: "note" }, `${worst.length} of ${count(n)}, by the top of the interval of F1.`));
}

export function coverage({ history, total, model, status }) {
  if (history.length) charts.volume($("volume"), history);
  else put($("volume"), blank("No predictions in this period."));
  put($("coverage"), html("span", { class: "key now" }, `${percent(total.coverage)} labelled`),
    html("span", { class: "key" }, "no label"));
  const lost = { "Too late": status.too_late, "In refused batches": status.refused, Dropped: status.dropped,
    "Conflicting repeats": status.conflicting, "Held back": model.held_back, "Stray scores": model.strays };
  put($("counts"),
    figure("Pending", count(model.pending)),
    model.counted_until ? figure("Given the default", count(model.defaulted)) : figure("Never labelled", count(model.expired)),
    model.unknown > 0 && figure("Unknown outcome", count(model.unknown)),
    figure("Labels unmatched", count(status.labels_waiting)),
    Object.entries(lost).map(([title, n]) => n > 0 && figure(title, count(n), "warn")));
}
