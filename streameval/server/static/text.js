// Making elements and wording values. Data only ever becomes text nodes, never markup.

export const $ = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (name.startsWith("--")) node.style.setProperty(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A user's own text, which must not change the direction of what is around it. */
export const name = (text) => html("bdi", {}, String(text));

/** Replace the children only if they differ, so a refresh leaves focus and selection alone. */
export function put(parent, ...children) {
  const next = html("div", {}, ...children);
  if (next.innerHTML !== parent.innerHTML) parent.replaceChildren(...next.childNodes);
}

export function setOptions(select, options, chosen) {
  put(select, options.map(([value, text]) => html("option", { value }, text)));
  if (select.value !== chosen) select.value = chosen;
}

export const figure = (title, value, kind = "") =>
  html("div", { class: kind }, html("dt", {}, title), html("dd", {}, value));

const orDash = (format) => (value) => (value == null ? "–" : format(value));
const numbers = (options) => orDash(new Intl.NumberFormat("en", options).format);

export const metric = orDash((value) => value.toFixed(3));
export const count = numbers({ maximumFractionDigits: 1 });
export const compact = numbers({ notation: "compact" });
export const percent = numbers({ style: "percent", maximumSignificantDigits: 3 });
export const short = orDash((value) => String(Number(value.toPrecision(4))));
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const seconds = (stamp) => Date.parse(stamp) / 1000;

const UNITS = { s: "second", m: "minute", h: "hour", d: "day" };
export const duration = (text) =>
  text.replace(/^(\d+)([smhd])$/, (_, n, unit) => (n === "1" ? UNITS[unit] : plural(+n, UNITS[unit])));

const DAY = { day: "numeric", month: "short" };
const MINUTE = { hour: "2-digit", minute: "2-digit" };
const SECOND = { ...MINUTE, second: "2-digit" };

/** A time in UTC, as the monitor's panes are, in the detail that suits points `size` s apart. */
export function when(t, size) {
  const parts = size < 60 ? SECOND : size < 3600 ? MINUTE : size < 86400 ? { ...DAY, ...MINUTE } : DAY;
  return new Date(t * 1000).toLocaleString("en-GB", { ...parts, timeZone: "UTC" });
}

export const moment = (t) =>
  new Date(t * 1000).toLocaleString("en-GB", { ...DAY, year: "numeric", ...SECOND, timeZone: "UTC" });

export function ago(t) {
  const gap = Math.max(Date.now() / 1000 - t, 0);
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([s]) => gap >= 2 * s) ?? [1, "s"];
  return `${Math.floor(gap / size)} ${unit} ago`;
}
