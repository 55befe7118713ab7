// The source and assembly listings, the critical path and the findings, all linked through Code.

const blankIfZero = (number) => (number ? grouped(number) : "");

/** Marks the rows that are picked, and scrolls the first into its own box only. */
function markRows(rows, isPicked) {
  let first = null;
  for (const [key, row] of rows) {
    if (row.classList.toggle("picked", isPicked(key))) first ??= row;
  }
  const box = first?.closest(".scroll");
  if (box && (first.offsetTop < box.scrollTop + 30 || first.offsetTop > box.scrollTop + box.clientHeight - 60)) {
    box.scrollTop = first.offsetTop - box.clientHeight / 2;
  }
}

function costCells(busy, stalled, longest, pipe) {
  return [
    cell(bar([[busy / longest, colour(pipe)], [stalled / longest, "var(--stall)"]])),
    cell(blankIfZero(busy)),
    cell(blankIfZero(stalled)),
  ];
}

function lineTip(counters) {
  return [
    `ran ${grouped(counters.count)} times`,
    `busy ${grouped(counters.busy)}`,
    ...stallLines(counters.stalled),
    counters.conflicts && `bank conflicts ${grouped(counters.conflicts)}`,
    counters.bytes && `moved ${byteSize(counters.bytes)}`,
    counters.multiplyAdds && `${brief(counters.multiplyAdds)} multiply-adds`,
    counters.used !== null && `${counters.used}% of each vector used`,
  ].filter(Boolean).join("\n");
}

function sourceCard(run, code) {
  const files = Object.entries(run.files);
  const keyOf = (file, line) => `${file}:${line}`;
  const busiest = new Map();
  for (const instruction of code.instructions.values()) {
    const key = keyOf(instruction.file, instruction.line);
    if (!(busiest.get(key)?.busy >= instruction.busy)) busiest.set(key, instruction);
  }
  const costs = files.flatMap(([, file]) => file.lines.map((line) => line[2])).filter(Boolean);
  const longest = most(costs.map((counters) => counters.busy + sum(counters.stalled))) || 1;
  const linked = new Map();
  const rows = files.map(([id, file]) => [
    h("tr", {}, h("td", { colspan: 5, class: "left" }, h("b", {}, file.name))),
    file.lines.map(([line, text, counters]) => {
      const source = [cell(line), cell(text, "left wide")];
      if (!counters) return h("tr", { class: "quiet" }, cell(), cell(), cell(), source);
      const key = keyOf(id, line);
      const onclick = () => code.pick((instruction) => keyOf(instruction.file, instruction.line) === key);
      linked.set(key, h("tr", { class: "link", tip: lineTip(counters), onclick },
        costCells(counters.busy, sum(counters.stalled), longest, busiest.get(key)?.pipe ?? 0), source));
      return linked.get(key);
    }),
  ]);
  code.listeners.push(() => {
    const keys = new Set([...code.picked].map(({ file, line }) => keyOf(file, line)));
    markRows(linked, (key) => keys.has(key));
  });
  return card("source", "Source", null, table(["<cycles", "busy", "stalled", "line", ""], rows, "code"));
}

function assemblyCard(run, code) {
  const instructions = [...code.instructions.values()];
  const longest = most(instructions.map(({ busy, stalled }) => busy + stalled)) || 1;
  const rows = new Map(instructions.map((instruction) => [
    instruction,
    h("tr", { class: "link", tip: code.place(instruction), onclick: () => code.pickIndex(instruction.index) },
      costCells(instruction.busy, instruction.stalled, longest, instruction.pipe),
      cell(grouped(instruction.count)), cell(instruction.text, "left wide")),
  ]));
  code.listeners.push(() => markRows(rows, (instruction) => code.picked.has(instruction)));
  return card("assembly", "Assembly", null,
    table(["<cycles", "busy", "stalled", "count", ""], [...rows.values()], "code"),
    rows.size < run.ran &&
      remark(`The ${grouped(rows.size)} costliest of the ${grouped(run.ran)} instructions that ran.`));
}

function pathCard(run, code) {
  const cycles = run.cores[run.slowestCore].cycles;
  const rows = run.path.map(([place, index, part]) => {
    const pipe = place.startsWith("scalar code") ? 0 : code.instructions.get(index)?.pipe ?? 0;
    return h("tr", { class: "link", onclick: () => code.pickIndex(index) },
      cell(bar([[part / cycles, colour(pipe)]])), cell(percent(part / cycles)), cell(place, "left wide wraps"));
  });
  return card("path", `Critical path of ${coreName(run, run.slowestCore)}${run.cores[0].kind !== run.cores.at(-1).kind ? " and its team" : ""}`, null, table(["", "share", "<line"], rows));
}

function operatorCard(run, code) {
  const longest = most(run.operators.map((row) => row.busy)) || 1;
  const rows = run.operators.map((row, index) =>
    h("tr", { class: "link", onclick: () => code.pick(({ operator }) => operator.index === index) },
      cell(row.name || "(none)", "left"), cell(bar([[row.busy / longest, colour(index)]]), "wide"),
      cell(grouped(row.busy)), cell(grouped(row.count)), cell(byteSize(row.bytes))));
  return card("operators", "Operators", null, table(["<name", "", "busy", "instructions", "DMA"], rows));
}

function findingsCard(run, code) {
  const findings = run.findings.map((finding) =>
    h("div", { class: `finding link ${finding.severity}`, onclick: () => code.pickIndex(finding.instruction) },
      h("b", {}, `${finding.severity}: ${finding.kind}`),
      finding.file && ` at ${finding.file}:${finding.line}`,
      finding.count > 1 && ` (${grouped(finding.count)} times)`,
      h("div", {}, finding.message), finding.hint && h("div", {}, finding.hint)));
  return card("findings", "Findings", null, findings,
    findings.length < run.findingCount && remark(`The first ${findings.length} of ${grouped(run.findingCount)}.`));
}
