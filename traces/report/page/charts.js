// Utilisation, the roofline and the map of local memory.

function utilisationCard(run) {
  const slowest = run.cores[run.slowestCore].cycles || 1;
  const kinds = [...new Set(run.cores.map(({ kind }) => kind))];
  const rows = kinds.map((kind) => {
    const cores = run.cores.filter((core) => core.kind === kind);
    const total = slowest * cores.length;
    return pipesOf(run, cores).map(([name, pipe]) => {
      const busy = sum(cores.map((core) => core.pipes[pipe][0]));
      const stalls = report.stallReasons.map((_, reason) => sum(cores.map((core) => core.pipes[pipe][1][reason])));
      const tip = [`${name}, all ${kind} cores`.replace("  ", " "), `busy ${grouped(busy)}`, ...stallLines(stalls)];
      return h("tr", { tip: tip.join("\n") },
        cell(`${kind} ${name}`.trim(), "left"),
        cell(bar([[busy / total, colour(pipe)], [sum(stalls) / total, "var(--stall)"]]), "wide"),
        cell(percent(busy / total)), cell(percent(sum(stalls) / total)),
        kinds.length === 1 && cell(grouped(run.executions[pipe])));
    });
  });
  const headings = ["<pipe", "", "busy", "stalled", ...(kinds.length === 1 ? ["instructions"] : [])];
  const width = 400 / run.cores.length;
  const columns = run.cores.map(({ cycles }, core) => h("rect", {
    x: core * width, y: 50 - (50 * cycles) / slowest, width: Math.max(width * 0.85, width - 4), height: (50 * cycles) / slowest,
    fill: core === run.slowestCore ? "var(--accent)" : "var(--stall)", tip: `${coreName(run, core)}: ${grouped(cycles)} cycles`,
  }));
  return card("utilisation", "Utilisation", null, table(headings, rows),
    run.cores.length > 1 && [remark(`Cycles of each core${kinds.length > 1 ? `: ${kinds.join(", then ")}` : ""}`), h("svg", { viewBox: "0 0 400 50" }, columns)]);
}

/** A frame of `width` by `height` with grid lines. An axis has `at` (0 to 1), `ticks` and `name`. */
function plot(width, height, xAxis, yAxis, draw) {
  const [left, right, top, bottom] = [54, width - 14, 8, height - 34];
  const x = (value) => left + xAxis.at(value) * (right - left);
  const y = (value) => bottom - yAxis.at(value) * (bottom - top);
  return h("svg", { viewBox: `0 0 ${width} ${height}`, style: `max-height:${1.3 * height}px` },
    xAxis.ticks.map(([value, text]) => [
      h("line", { class: "grid", x1: x(value), x2: x(value), y1: top, y2: bottom }),
      h("text", { x: x(value), y: bottom + 14, "text-anchor": "middle" }, text)]),
    yAxis.ticks.map(([value, text]) => [
      h("line", { class: "grid", x1: left, x2: right, y1: y(value), y2: y(value) }),
      h("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, text)]),
    h("text", { x: (left + right) / 2, y: height - 3, "text-anchor": "middle" }, xAxis.name),
    h("text", { transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)`, "text-anchor": "middle" }, yAxis.name),
    draw(x, y));
}

/** Whole decades around the values. */
function logAxis(name, values) {
  const low = Math.floor(Math.log10(least(values)));
  const high = Math.max(low + 1, Math.ceil(Math.log10(most(values))));
  const decades = Array.from({ length: high - low + 1 }, (_, index) => 10 ** (low + index));
  return {
    name, min: decades[0], max: decades.at(-1), ticks: decades.map((value) => [value, brief(value)]),
    at: (value) => (Math.log10(value) - low) / (high - low),
  };
}

/** One for the matrix unit and one for the vector unit, where they have work. */
function rooflineCards(run) {
  const { elements, vectorFloor, multiplyAdds, matrixFloor } = run.roofline;
  return [
    matrixFloor > 0 && rooflineCard(run, "matrix-roofline", "matrix", "multiply-adds", multiplyAdds, matrixFloor),
    (vectorFloor > 0 || !(matrixFloor > 0)) && rooflineCard(run, "roofline", "vector", "elements", elements, vectorFloor),
  ];
}

function rooflineCard(run, id, unit, noun, work, floor) {
  const { bytes, memoryFloor, matrixFloor } = run.roofline;
  const title = matrixFloor > 0 ? `Roofline of the ${unit} unit` : "Roofline";
  const cycles = run.cores[run.slowestCore].cycles;
  if (!(memoryFloor > 0 && floor > 0)) {
    return card(id, title, null,
      memoryFloor > 0 && bar([[memoryFloor / cycles, "var(--accent)"]]),
      remark(memoryFloor > 0
        ? `No vector work. Global memory runs at ${percent(memoryFloor / cycles)} of its peak.`
        : "The run moves no global memory."));
  }
  const [bandwidth, peak] = [bytes / memoryFloor, work / floor];
  const [intensity, rate, ridge] = [work / bytes, work / cycles, peak / bandwidth];
  const roof = Math.min(peak, bandwidth * intensity);
  const xAxis = logAxis(`${noun} per byte of global memory`, [intensity / 2, intensity * 2, ridge / 2, ridge * 2]);
  const yAxis = logAxis(`${noun} per cycle`, [rate / 1.5, peak * 1.5, xAxis.min * bandwidth]);
  return card(id, title, null, plot(420, 200, xAxis, yAxis, (x, y) => [
    h("path", {
      d: `M${x(xAxis.min)} ${y(xAxis.min * bandwidth)}L${x(ridge)} ${y(peak)}H${x(xAxis.max)}`,
      fill: "none", stroke: "var(--ink)", "stroke-width": 2,
      tip: `memory ${brief(bandwidth)} B a cycle\n${unit} ${brief(peak)} ${noun} a cycle`,
    }),
    h("line", { x1: x(intensity), x2: x(intensity), y1: y(rate), y2: y(roof), stroke: "var(--accent)", "stroke-dasharray": 3 }),
    h("circle", { cx: x(intensity), cy: y(rate), r: 5, fill: "var(--accent)", tip: `${brief(rate)} ${noun} a cycle` }),
    h("text", { x: x(intensity) + 9, y: y(rate) + 14 }, `${percent(rate / roof)} of the roof`),
  ]));
}

/** Each row is the address range of one bank in every group. Buffers that share addresses stack. */
function memoryCard(memory) {
  const { bytes, bankBytes, groups, width } = memory;
  const rowBytes = bankBytes ? bankBytes * groups : bytes;
  const perLine = bytes / rowBytes > 4 ? 4 : 1;
  const lineBytes = rowBytes * perLine;
  const lines = Math.ceil(bytes / lineBytes);
  const levelEnds = [];
  const buffers = [...memory.buffers].sort((a, b) => a[1] - b[1]).map(([name, address, size], index) => {
    let level = levelEnds.findIndex((end) => end <= address);
    if (level < 0) level = levelEnds.length;
    levelEnds[level] = address + size;
    const group = Math.floor(address / width) % groups;
    const bank = group + groups * Math.floor(address / rowBytes);
    const start = bankBytes ? `bank ${bank}${groups > 1 ? `, group ${group}` : ""}` : "";
    return { name, address, size, level, start, fill: colour(index) };
  });
  const [left, span, height] = [84, 616, 24];
  const thickness = height / levelEnds.length;
  const xOf = (offset) => left + (span * offset) / lineBytes;
  const pieces = (address, size, draw) => Array.from({ length: lines }, (_, line) => {
    const from = Math.max(address - line * lineBytes, 0);
    const to = Math.min(address + size - line * lineBytes, lineBytes);
    return from < to && draw(xOf(from), line * (height + 6), Math.max(1, xOf(to) - xOf(from)));
  });
  const banksPerLine = groups * perLine;
  const picture = h("svg", { viewBox: `0 0 ${left + span} ${lines * (height + 6)}` },
    Array.from({ length: lines }, (_, line) => h("text", { x: 0, y: line * (height + 6) + 16 },
      bankBytes ? `banks ${line * banksPerLine}–${(line + 1) * banksPerLine - 1}` : "no banks")),
    Array.from({ length: Math.ceil(bytes / rowBytes) }, (_, row) =>
      pieces(row * rowBytes, Math.min(rowBytes, bytes - row * rowBytes), (x, y, w) =>
        h("rect", { x, y, width: w, height, fill: "var(--page)", stroke: "var(--rule)" }))),
    pieces(bytes - memory.reserved, memory.reserved, (x, y, w) =>
      h("rect", { x, y, width: w, height, fill: "var(--stall)", tip: "reserved" })),
    buffers.map(({ name, address, size, level, start, fill }) => pieces(address, size, (x, y, w) =>
      h("g", { tip: `${name}\n${byteSize(size)} at ${grouped(address)}\n${start}` },
        h("rect", { x, y: y + level * thickness, width: w, height: thickness, fill, rx: 2 }),
        w > 7 * name.length + 8 && thickness >= 12 &&
          h("text", { x: x + 4, y: y + (level + 0.5) * thickness + 4, style: "fill:#fff" }, name)))));
  const rows = buffers.map(({ name, address, size, start, fill }) =>
    h("tr", {}, cell([swatch(fill), name], "left"), cell(grouped(address)), cell(byteSize(size)), cell(start, "left")));
  const lanes = memory.lanes > 1 ? ` in each of ${memory.lanes} lanes` : "";
  return card(`memory-${memory.name}`, `${memory.name}: ${byteSize(bytes)}${lanes}`, null,
    h("div", { class: "pair" }, picture, table(["<buffer", "address", "size", bankBytes ? "<starts in" : ""], rows)),
    bankBytes > 0 && groups > 1 && remark(`Addresses step through the ${groups} banks of a row every ${width} B.`),
    buffers.length < memory.count && remark(`The first ${buffers.length} of ${grouped(memory.count)} buffers.`));
}
