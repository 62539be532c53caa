// Building blocks for the report and the dashboard. Strings only ever become text nodes, so
// nothing from an event can act as markup.
"use strict";

const DASH = "–";

/** el("td.number", { title }, ...children). Children that are null or false are left out. */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    const { vars = {}, ...properties } = children.shift();
    Object.assign(element, properties);
    for (const [name, value] of Object.entries(vars)) element.style.setProperty(`--${name}`, value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

/** Replace what an element holds, unless it is the same: a selection then survives an update. */
function fill(element, ...children) {
  const draft = el("div", children);
  const [old, fresh] = [element.childNodes, [...draft.childNodes]];
  if (old.length !== fresh.length || fresh.some((node, index) => !node.isEqualNode(old[index]))) {
    element.replaceChildren(...fresh);
  }
}

/** A class or field name: cut short if long, and kept from turning the text around it. */
const named = (name) => el("bdi.name", { title: name }, name);
const note = (...children) => el("p.note", children);
const bar = (share, text) => el("span.bar", { vars: { share: share ?? 0 } }, text ?? percent(share));

function table(headers, rows) {
  const row = ([first, ...rest]) => el("tr", el("th", { scope: "row" }, first), rest.map((cell) => el("td", cell)));
  return el(
    "table",
    headers && el("thead", el("tr", headers.map((header) => el("th", { scope: "col" }, header)))),
    el("tbody", rows.map(row)),
  );
}

/** A drop-down list. offer() takes [value, text] pairs and returns the value that is chosen. */
function chooser(label, onchange) {
  const element = el("select", { ariaLabel: label, onchange });
  const offer = (options, preferred = options[0]?.[0]) => {
    const chosen = element.dataset.chosen;
    fill(element, options.map(([value, text]) => el("option", { value }, text)));
    element.value = options.some(([value]) => value === chosen) ? chosen : preferred;
    element.hidden = options.length < 2;
    return element.value;
  };
  element.addEventListener("input", () => (element.dataset.chosen = element.value));
  return { element, offer };
}

/**
 * A titled card. `build` gets a function that redraws the card, and returns its `controls`, its
 * `body` and `draw(stats)`. When `missing(stats)` gives a sentence, that stands in for the body.
 */
function card(id, title, width, build) {
  let latest;
  const { controls = [], body, draw, missing = () => null } = build(() => update(latest));
  const [tools, content, placeholder] = [el("div.controls", controls), el("div.body", body), el("p.empty")];
  const element = el(`section.card.${width}`, { id }, el("div.heading", el("h2", title), tools), content, placeholder);
  function update(stats) {
    latest = stats;
    const reason = missing(stats);
    tools.hidden = content.hidden = Boolean(reason);
    placeholder.hidden = !reason;
    if (reason) fill(placeholder, reason);
    else draw(stats);
  }
  return { element, update };
}

/** Put panels on the page, and return a function that shows figures in all of them. */
function mount(main, panels) {
  main.append(...panels.map((panel) => panel.element));
  let latest;
  const show = (stats) => {
    latest = stats;
    for (const panel of panels) panel.update(stats);
  };
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => latest && show(latest));
  return show;
}

const needsLabels = (stats) => (stats.metrics.labelled ? null : "No labelled event has been scored yet.");

const count = (value) => (value == null ? DASH : Math.round(value).toLocaleString("en"));
const decimal = (value, digits = 3) => (value == null ? DASH : value.toFixed(digits).replace("-", "−"));
const plural = (value, one, many = `${one}s`) => `${count(value)} ${value === 1 ? one : many}`;
const compact = (value) => (value >= 1e7 ? value.toLocaleString("en", { notation: "compact", maximumFractionDigits: 1 }) : count(value));

/** Never rounds to all or nothing what is neither. */
function percent(share, digits = 1) {
  if (share == null) return DASH;
  const least = 10 ** -digits;
  if (share > 0 && share * 100 < least / 2) return `<${least.toFixed(digits)}%`;
  if (share < 1 && share * 100 >= 100 - least / 2) return `>${(100 - least).toFixed(digits)}%`;
  return `${(share * 100).toFixed(digits)}%`;
}

function ago(seconds) {
  if (seconds < 2) return "just now";
  const units = [[86400, "days"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${count(seconds / size)} ${unit} ago`;
}

function bytes(size) {
  const [scale, unit] = [[2 ** 30, "GiB"], [2 ** 20, "MiB"]].find(([scale]) => size >= scale) ?? [2 ** 10, "KiB"];
  return `${+(size / scale).toFixed(1)} ${unit}`;
}
