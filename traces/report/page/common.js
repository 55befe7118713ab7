// Building blocks. Text enters the page only as text nodes, so users' names cannot become markup.

const report = JSON.parse(document.getElementById("data").textContent);
const PALETTE = ["#8a76dd", "#1fa67a", "#3b82e6", "#ee8a2f", "#d9569b", "#2bb0c4", "#a0a52c", "#b5744f"];
const SVG_TAGS = new Set(["svg", "g", "line", "rect", "circle", "path", "text"]);

/** An element. Attributes named on... are listeners; children may be text, nested or absent. */
function h(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "tip") {
      node.addEventListener("pointermove", (event) => showTip(event, value));
      node.addEventListener("pointerleave", hideTip);
    } else if (name.startsWith("on")) {
      node.addEventListener(name.slice(2), value);
    } else {
      node.setAttribute(name, value);
    }
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) node.append(child);
  }
  return node;
}

const colour = (index) => PALETTE[index % PALETTE.length];
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const most = (numbers) => numbers.reduce((a, b) => Math.max(a, b), -Infinity);
const least = (numbers) => numbers.reduce((a, b) => Math.min(a, b), Infinity);
const grouped = (number) => Math.round(number).toLocaleString("en-US");
const percent = (share) =>
  share > 0 && share < 0.005 ? "<1%" : `${Math.min(Math.round(100 * share) || 0, share < 1 ? 99 : 100)}%`;
const brief = (number) =>
  number.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 });

function byteSize(bytes) {
  const unit = Math.min(3, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${+(bytes / 1024 ** unit).toPrecision(4)} ${["B", "KiB", "MiB", "GiB"][unit]}`;
}

/** A round step that cuts `span` into at most `count` parts. */
function roundStep(span, count) {
  const power = 10 ** Math.floor(Math.log10(span / count));
  return power * [1, 2, 5, 10].find((factor) => factor * power * count >= span);
}

const tooltip = document.getElementById("tooltip");

function showTip(event, text) {
  tooltip.textContent = text;
  tooltip.hidden = false;
  const { offsetWidth, offsetHeight } = tooltip;
  const below = event.clientY + 18 + offsetHeight < innerHeight;
  tooltip.style.left = `${Math.max(4, Math.min(event.clientX + 12, innerWidth - offsetWidth - 20))}px`;
  tooltip.style.top = `${below ? event.clientY + 18 : event.clientY - offsetHeight - 10}px`;
}

function hideTip() {
  tooltip.hidden = true;
}

const card = (id, title, controls, ...body) =>
  h("section", { id }, h("div", { class: "heading" }, h("h2", {}, title), controls), body);
const remark = (text) => h("p", { class: "soft" }, text);
const swatch = (fill) => h("span", { class: "swatch", style: `background:${fill}` });
const legend = (entries) =>
  h("div", { class: "legend" }, entries.map(([fill, name]) => h("span", {}, swatch(fill), name)));

/** `parts` are [share, colour] pairs. */
const bar = (parts) =>
  h("div", { class: "bar" },
    parts.map(([share, fill]) => h("div", { style: `width:${100 * share}%;background:${fill}` })));

/** A heading that starts with "<" is of a left-aligned column. */
function table(headings, rows, kind = "") {
  const head = headings.map((text) =>
    text.startsWith("<") ? h("th", { class: "left" }, text.slice(1)) : h("th", {}, text));
  return h("div", { class: "scroll" },
    h("table", { class: kind }, h("thead", {}, h("tr", {}, head)), h("tbody", {}, rows)));
}

const cell = (content, kind = "") => h("td", { class: kind }, content);

function chooser(label, names, chosen, onChoice) {
  const select = h("select", { "aria-label": label, onchange: () => onChoice(select.selectedIndex) },
    names.map((name) => h("option", {}, name)));
  select.selectedIndex = chosen;
  return select;
}

/** A core has a kind only where kinds matter. */
const coreName = (run, core) => `${run.cores[core].kind} core ${core}`.trim();
/** The pipes that any of the cores uses, as [name, index] pairs. */
const pipesOf = (run, cores = run.cores) =>
  run.pipes.flatMap((name, pipe) => (cores.some(({ uses }) => (uses >> pipe) & 1) ? [[name, pipe]] : []));

const stallLines = (stalled) =>
  stalled.flatMap((cycles, reason) => (cycles ? [`${report.stallReasons[reason]} ${grouped(cycles)}`] : []));

/** One run's instructions, and which of them the timeline and the listings point at. */
class Code {
  constructor(run) {
    this.run = run;
    this.listeners = [];
    this.picked = new Set();
    const operators = new Map(run.operators.map((row, index) => [row.scope, { ...row, index }]));
    this.instructions = new Map(run.instructions.map(
      ([index, text, file, line, scope, pipe, count, busy, stalled]) =>
        [index, { index, text, file, line, operator: operators.get(scope), pipe, count, busy, stalled }]));
  }

  place({ file, line, operator }) {
    const name = this.run.files[file]?.name ?? "line";
    return `${name}:${line}${operator?.name ? ` [${operator.name}]` : ""}`;
  }

  /** Picks the instructions that pass the test. */
  pick(test) {
    this.picked = new Set([...this.instructions.values()].filter(test));
    for (const listener of this.listeners) listener();
  }

  pickIndex(index) {
    this.pick((instruction) => instruction.index === index);
  }
}
