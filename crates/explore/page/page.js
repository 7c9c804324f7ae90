// The page's state, and the links between its panes.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("module").textContent);
const functions = data.functions.map(([index, name, bytes, loops, samples]) => ({ index, name, bytes, loops, samples }));
const share = (samples) => (samples ? `${(100 * samples / data.samples).toFixed(1)}%` : "");
const STACK_TAGS = { Spill: "spill", Reload: "reload", WorkFromStack: "from the stack" };

/** The functions that match the search; the open one's code; the position of the target whose IR is shown. */
let [found, code, target] = [functions, null, 0];

const list = new Rows(byId("functions"), (row) => {
  const { index, name, bytes, loops, samples } = found[row];
  const title = `${name}\nfunction ${index}, ${plural(bytes, "byte")}, ${plural(loops, "vector loop")}`;
  return { text: name, title, tag: data.samples ? share(samples) : loops ? plural(loops, "loop") : "", classes: byId(`function-${index}`) ? "" : "faint" };
}, (row) => open(found[row]));

function pane(id, title, describe, choose) {
  const box = Object.assign(element("div", ""), { id, ariaLabel: title });
  const heading = Object.assign(element("h3", "", title), { title });
  byId("panes").append(element("section", "pane", heading, box));
  return Object.assign(new Rows(box, describe, choose), { heading });
}

const loopClass = (loop) => (!loop ? "" : loop.innermost ? "in-innermost" : "in-loop");
const vectorClass = (text) => (/\bv128\.|[if]\d+x\d+\b/.test(text) ? "vector" : "");

const wasmPane = pane("wasm", "WebAssembly", (row) => {
  const text = code.wasm[row];
  return { text, gutter: row + 1, classes: `${loopClass(code.around[row])} ${vectorClass(text)}` };
}, (row) => link({ sources: [row], from: wasmPane }));

const irPane = pane("ir", "Optimised IR", (row) => {
  const view = code.views[target];
  const { text, block } = view.ir[row];
  return { text: text.replace(/^ +/, " "), gutter: "", classes: `${loopClass(view.loopOf[block])} ${vectorClass(text)}` };
}, (row) => link({ lines: [row], from: irPane }));

const assemblyPanes = data.targets.map((name, position) => pane(`assembly-${position}`, name, (row) => {
  const view = code.views[position];
  const { text, block, offset, purpose, samples } = view.assembly[row];
  const style = STACK_TAGS[purpose] ? "stack" : ["Padding", "Rare", "Data", "Frame"].includes(purpose) ? "faint" : "";
  const heat = data.samples ? share(samples) : undefined;
  return { text, heat, gutter: offset.toString(16), tag: STACK_TAGS[purpose], classes: `${loopClass(view.loopOf[block])} ${style}` };
}, (row) => {
  if (position !== target) showTarget(position);
  const { ir, assembly } = code.views[position];
  const { line } = assembly[row];
  link({ lines: line === null ? [] : positions(ir, (other, at) => at === line || other.foldedInto === line), from: assemblyPanes[position] });
}));

/** Highlights in each pane what belongs to some `lines` of the IR, to some `sources` in the wasm, or to a `loop`. */
function link({ lines, sources, loop, from }) {
  const wanted = new Set(sources ?? lines.map((line) => code.views[target].ir[line].source).filter((source) => source !== null));
  const mark = (rows, linked) => rows.mark(linked, rows === from ? rows.cursor : null);
  mark(wasmPane, [...wanted].sort((a, b) => a - b));
  code.views.forEach(({ ir, assembly }, position) => {
    const linked = position === target && lines ? lines : positions(ir, (line) => wanted.has(line.source));
    const hosts = new Set(linked.map((line) => ir[line].foldedInto ?? line));
    const isLinked = loop && position === target ? (line) => isInside(loop, line.block) : (line) => hosts.has(line.line);
    mark(assemblyPanes[position], positions(assembly, isLinked));
    if (position === target) mark(irPane, linked);
  });
  const isLinked = (card) => !loop && (lines && card.line !== undefined ? lines.includes(card.line) : wanted.has(card.source));
  const cards = [...byId("notes").children].filter((card) => card.classList.toggle("linked", isLinked(card)));
  if (from) cards[0]?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function showLoop(loop) {
  const lines = positions(code.views[target].ir, (line) => isInside(loop, line.block));
  const around = code.around[loop.latch];
  link({ lines, loop, sources: around ? positions(code.wasm, (_, line) => line >= around.start && line <= around.end) : undefined });
}

function showTarget(position) {
  target = position;
  [...byId("targets").children].forEach((choice, at) => (choice.ariaPressed = at === target));
  if (!code) return;
  const view = code.views[target];
  irPane.heading.textContent = `Optimised IR for ${data.targets[target]}`;
  irPane.reset(view.ir.length);
  cardWatcher.disconnect();
  const loops = loopCards(view, code.around, showLoop);
  const shuffles = shuffleCards(view, code.wasm, (line) => link({ lines: [line] }), (source) => link({ sources: [source] }));
  const vectorLoops = new Set(view.loops.filter((loop) => loop.innermost && loop.bits).map((loop) => loop.latch)).size;
  const leading = data.samples ? loops.length : vectorLoops;
  const cards = [...loops.slice(0, leading), ...shuffles, ...loops.slice(leading)];
  byId("notes").replaceChildren();
  cards.forEach((card) => byId("notes").append(card));
  cards.slice(0, 8).forEach((card) => card.fill());
  byId("notes").hidden = cards.length === 0;
  byId("notes").scrollTo(0, 0);
}

/** Starts where the reader is most likely to want to: at the hottest code, or else at the widest innermost loop. */
function showStart() {
  const view = code?.views[target];
  const rank = (a, b) => b.samples - a.samples || b.bits - a.bits;
  const [loop] = view?.loops.filter((loop) => (view.samples.length ? loop.samples : loop.innermost && loop.bits)).sort(rank) ?? [];
  if (loop) return showLoop(loop);
  const [hottest] = view?.samples.toSorted((a, b) => b[1] - a[1]) ?? [];
  if (hottest) assemblyPanes[target].mark(positions(view.assembly, (line) => line.offset === hottest[0]));
}

function parse(json) {
  const { wasm, views } = JSON.parse(json);
  for (const view of views) {
    view.ir = view.ir.map(([text, block, source, foldedInto]) => ({ text, block, source, foldedInto }));
    const counts = new Map(view.samples);
    view.assembly = view.assembly.map(([text, block, line, offset, purpose]) => ({ text, block, line, offset, purpose, samples: counts.get(offset) ?? 0 }));
    view.loopOf = new Array(view.ir.at(-1).block + 1);
    view.loops.forEach((loop) => view.loopOf.fill(Object.assign(loop, { samples: 0 }), loop.first, loop.last + 1));
    // A loop's samples leave out those of the loops within it.
    for (const { block, samples } of view.assembly) if (view.loopOf[block]) view.loopOf[block].samples += samples;
  }
  return { wasm, views, around: wasmLoops(wasm) };
}

function open({ index, name }) {
  const json = byId(`function-${index}`)?.textContent;
  [wasmPane, irPane, ...assemblyPanes].forEach((rows) => rows.reset(0));
  code = json ? parse(json) : null;
  Object.assign(byId("name"), { textContent: name, title: name });
  byId("message").textContent = `This page has no room for this function's code. Run laneway explore again with --function ${index}.`;
  byId("message").hidden = code !== null;
  byId("panes").hidden = byId("notes").hidden = code === null;
  history.replaceState(null, "", `#${index}`);
  if (!code) return;
  wasmPane.reset(code.wasm.length);
  assemblyPanes.forEach((rows, position) => rows.reset(code.views[position].assembly.length));
  showTarget(target);
  showStart();
}

function search() {
  const words = byId("search").value.toLowerCase().split(" ").filter(Boolean);
  found = functions.filter(({ index, name }) => words.every((word) => name.toLowerCase().includes(word) || word === `${index}`));
  const withLoops = found.filter((item) => item.loops).length.toLocaleString("en");
  const sampled = `${share(total(found)) || "none"} of ${plural(data.samples, "sample")}`;
  byId("count").textContent = `${plural(found.length, "function")}, ${data.samples ? sampled : `${withLoops} with vector loops`}`;
  list.reset(found.length);
}

document.title = `${data.title} - Laneway`;
byId("title").textContent = data.title;
byId("targets").hidden = data.targets.length === 1;
byId("targets").append(...data.targets.map((name, position) => button(() => {
  showTarget(position);
  showStart();
}, name)));
byId("search").addEventListener("input", search);
byId("search").addEventListener("keydown", (event) => {
  if (!["Enter", "ArrowDown"].includes(event.key) || found.length === 0) return;
  event.preventDefault();
  list.box.focus();
  list.moveTo(0);
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === byId("search")) return;
  event.preventDefault();
  byId("search").focus();
  byId("search").select();
});
search();
if (functions.length > 0) {
  list.moveTo(Math.max(0, functions.findIndex(({ index }) => location.hash === `#${index}`)));
} else {
  byId("message").textContent = "The module defines no functions.";
  byId("panes").hidden = byId("notes").hidden = true;
}
