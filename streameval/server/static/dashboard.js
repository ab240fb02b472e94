// Fetching the data over and over, the filters, and which state the page is in.

import * as panels from "./panels.js";
import { $, duration, moment, plural, put, setOptions } from "./text.js";
import { threshold } from "./threshold.js";

const PAUSE_MS = 2000;
const TIMEOUT_MS = 30000;
const FILTERS = ["model", "last", "where"]; // kept in the address, so that a view can be shared

let data = null;
let updated = null;
let timer = null;
let latest = 0;

const filter = (name) => new URLSearchParams(location.search).get(name) ?? "";

function choose(changes) {
  const asked = { ...Object.fromEntries(FILTERS.map((name) => [name, filter(name)])), ...changes };
  history.pushState(null, "", `?${new URLSearchParams(Object.entries(asked).filter(([, value]) => value))}`);
  document.body.classList.add("stale");
  put($("pulse"), "Loading…");
  refresh();
}

async function load() {
  // In a header, not a cookie: a browser would attach a cookie to other sites' requests too.
  const token = sessionStorage.getItem("token");
  const query = new URLSearchParams(FILTERS.filter(filter).map((name) => [name, filter(name)]));
  try {
    const response = await fetch(`dashboard.json?${query}`, {
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const body = await response.json().catch(() => null);
    // A token that can only write is as good as a wrong one.
    return { status: token && response.status === 403 ? 401 : response.status, body };
  } catch {
    return { status: 0, body: null };
  }
}

async function refresh() {
  clearTimeout(timer);
  const turn = ++latest, started = performance.now();
  const { status, body } = await load();
  if (turn !== latest) return;
  // A slow answer means a busy server, so it is asked less often. A hidden tab only needs its title.
  const pause = Math.max(PAUSE_MS, 5 * (performance.now() - started)) * (document.hidden ? 15 : 1);
  if (status !== 401) timer = setTimeout(refresh, status === 200 ? pause : PAUSE_MS);

  const failed = status !== 401 && !(status === 200 && body);
  if (!failed) [data, updated] = [status === 200 ? body : null, Date.now() / 1000];
  else if (status === 422) data = null;
  $("login").hidden = status !== 401;
  $("wrong").hidden = !sessionStorage.getItem("token");
  $("error").hidden = !failed;
  document.body.classList.toggle("stale", failed);
  $("pulse").className = failed ? "down" : data ? "live" : "";
  put($("pulse"), failed ? "Not updating" : data ? "Live" : "Locked");
  if (failed) explain(status, body?.detail);
  if (status === 401) $("token").focus();
  draw();
}

function explain(status, detail) {
  const titles = { 0: "Cannot reach the server.", 422: "That view does not exist:" };
  const shown = data ? ` What you see is from ${moment(updated)} UTC.` : "";
  put($("error-title"), titles[status] ?? `The server failed (${status}).`);
  put($("error-text"), detail ? `${detail}. ` : "", status !== 422 && `Trying again.${shown}`);
  $("reset").hidden = status !== 422;
}

function draw() {
  $("main").hidden = $("filters").hidden = !data?.model;
  $("empty").hidden = !data || "model" in data;
  $("alerts").hidden = !(data?.model || data?.alerts.length);
  if (!data) return void ($("problems").hidden = true);
  panels.problems(data);
  panels.alerts(data, choose);
  if (!data.model) return welcome(data.status, data.labels[1] ?? (data.has_classes ? "refund" : 1), data.has_classes);

  const where = filter("where");
  const slices = new Map(data.slices.map(({ tag, value }) => [panels.sliceKey(tag, value), `${tag} = ${value}`]));
  if (where && !slices.has(where)) slices.set(where, where);
  setOptions($("model"), data.models.map((name) => [name, name]), data.model.name);
  setOptions($("last"), data.periods.map((name) => [name, duration(name)]), data.last);
  setOptions($("where"), [["", "All traffic"], ...slices], where);
  $("where").parentNode.hidden = !data.slice_by.length;
  panels.scope(data);
  panels.metrics(data, where);
  $("threshold").hidden = data.has_classes;
  $("classes").hidden = !data.has_classes;
  (data.has_classes ? panels.classes : threshold)(data);
  setOptions($("rank"), Object.entries(data.metrics), $("rank").value || Object.keys(data.metrics)[0]);
  panels.scores(data);
  panels.slices(data, $("rank").value, where, choose);
  panels.coverage(data);
}

function welcome({ labels_waiting, refused, too_late }, positive, hasClasses) {
  const score = hasClasses ? JSON.stringify(positive) : 0.93;
  const url = new URL(".", location).href.slice(0, -1);
  const token = sessionStorage.getItem("token") ? `  -H "Authorization: Bearer $STREAMEVAL_TOKEN" \\\n` : "";
  put($("in-python"), `import streameval as se

client = se.Client("${url}"${hasClasses ? ", classes=True" : ""})
client.log_prediction("order-1", ${score})
client.log_label("order-1", ${positive === true ? 1 : JSON.stringify(positive)})  # whenever the truth is known`);
  put($("in-shell"), `curl ${url}/v1/predictions \\\n${token}  --json '[{"id": "order-1", "y_pred": ${score}}]'`);
  put($("arrived"),
    labels_waiting > 0 && `${plural(labels_waiting, "label")} came with no prediction. `,
    refused > 0 && `${plural(refused, "event")} came in batches that were refused: the replies say why. `,
    too_late > 0 && `${plural(too_late, "event")} came too late to be kept.`);
}

$("rank").onchange = window.onresize = draw;
for (const name of FILTERS) $(name).onchange = () => choose({ [name]: $(name).value });
window.onpopstate = refresh;
document.onvisibilitychange = () => document.hidden || refresh();
$("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", $("token").value.trim());
  $("token").value = "";
  refresh();
};
refresh();
