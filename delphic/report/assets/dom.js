// Building elements. A string only ever becomes a text node, so users' text stays text.

const $ = (selector) => document.querySelector(selector);
const present = (children) => children.flat(Infinity).filter(Boolean);

// h("p.hint", {title: "…"}, "text", child). The attributes may be left out, and empty children are dropped.
function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key, value);
    else if (value != null) element.setAttribute(key, value);
  }
  for (const child of present(children)) element.append(child);
  return element;
}

const card = (title, hint, ...children) => h("section.card", h("h2", title), hint && h("p.hint", hint), children);

const table = (name, headings, rows) =>
  h("div.scroll", h(name, h("thead", h("tr", headings.map((one) => h("th", one)))), h("tbody", rows)));

// A disclosure whose contents are built when it is first opened.
function fold(name, summary, contents) {
  const details = h(name, h("summary", summary));
  details.addEventListener("toggle", () => details.append(h("div", contents())), { once: true });
  return details;
}

const chartOf = (spec, name) => h("div.chart", h("canvas", { role: "img", "aria-label": name, "data-chart": JSON.stringify(spec) }));
const link = (url) => (/^https?:\/\//i.test(url) ? h("a", { href: url, target: "_blank", rel: "noreferrer" }, url) : url);
const bar = (share, colour = 0) => h(`span.bar.c${colour % 10}`, { style: `--share:${share}` });
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
// An outcome may be labelled "constructor".
const own = (record, key) => (record && Object.hasOwn(record, key) ? record[key] : undefined);

const FORMATS = {
  // Near the ends, a whole percent would claim certainty.
  chance: (p) => `${(100 * p).toFixed(p > 0.02 && p < 0.98 ? 0 : p > 0.001 && p < 0.999 ? 1 : 2)}%`,
  percent: (p) => `${Math.round(100 * p)}%`,
  score: (value) => value.toFixed(3),
  whole: (value) => value.toLocaleString("en"),
  number: (value) => value.toLocaleString("en", { maximumSignificantDigits: 5, notation: Math.abs(value) < 1e6 ? "standard" : "compact" }),
  dollars: (value) => (value == null ? "unknown" : `$${value.toLocaleString("en", { maximumSignificantDigits: 3 })}`),
  day: (time) => new Date(time).toISOString().slice(0, 10),
  round: (number) => `Round ${number}`,
};

async function unpack(element) {
  const text = atob(element.textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}
