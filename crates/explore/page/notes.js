// The cards above the code: one for each loop of the wasm, and one for each shuffle.

const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const total = (items) => items.reduce((sum, item) => sum + item.samples, 0);
const positions = (list, test) => list.flatMap((item, position) => (test(item, position) ? [position] : []));

function button(action, ...children) {
  const made = element("button", "", ...children);
  made.addEventListener("click", action);
  return made;
}

/** For each line of wasm, the innermost loop around it: {start, end, parent, innermost}. */
function wasmLoops(lines) {
  const open = [];
  let current = null;
  return lines.map((text, line) => {
    const word = /\S*/.exec(text.trimStart())[0];
    if (word === "loop") {
      if (current) current.innermost = false;
      current = { start: line, parent: current, innermost: true };
    }
    const around = current;
    if (["loop", "block", "if"].includes(word)) open.push(word);
    if (word === "end" && open.pop() === "loop") [current.end, current] = [line, current.parent];
    return around;
  });
}

/** A card is filled when it comes into view, since a function may have thousands. */
function lazyCard(kind, fill) {
  const card = element("div", `card ${kind}`);
  card.fill = () => card.hasChildNodes() || card.append(...fill());
  cardWatcher.observe(card);
  return card;
}

const cardWatcher = new IntersectionObserver((entries) => entries.forEach((entry) => entry.isIntersecting && entry.target.fill()), {
  root: document.getElementById("notes"),
  rootMargin: "0px 1000px",
});

/** Hot loops come first, and then vector loops. A loop's last version is the original, for what wider ones leave over. */
function loopCards(view, around, showLoop) {
  const groups = Map.groupBy(view.loops, (loop) => (loop.innermost && loop.latch !== null ? loop.latch : loop));
  const rank = ([loop]) => (loop.innermost ? 0 : 2) + (loop.bits ? 0 : 1);
  return [...groups.values()].sort((a, b) => total(b) - total(a) || rank(a) - rank(b)).map((versions) => lazyCard("loop", () => {
    const { latch, innermost, bits } = versions.at(-1);
    const { remark } = versions.find((loop) => loop.remark) ?? {};
    const kind = !innermost ? "Outer loop" : bits ? "Vector loop" : "Loop";
    const parts = [element("h3", "", around[latch] ? `${kind} at wasm line ${around[latch].start + 1}` : kind)];
    const fate = remark?.slice(remark.indexOf(": ") + 2) ?? (innermost && bits ? "code for this target is not widened" : "");
    if (fate) parts.push(element("p", /^(widened|vectorised)/.test(fate) ? "widened" : "", fate[0].toUpperCase() + fate.slice(1) + "."));
    for (const loop of versions) {
      const code = view.assembly.filter((line) => isInside(loop, line.block));
      const count = (...purposes) => code.filter((line) => purposes.includes(line.purpose)).length;
      const [spills, reloads] = [count("Spill"), count("Reload", "WorkFromStack")];
      const stack = spills + reloads ? element("span", "spills", `${plural(spills, "spill")}, ${plural(reloads, "reload")}`) : "no spills";
      const width = element("b", "", loop.bits ? `${loop.bits}-bit: ` : "Scalar: ");
      parts.push(button(() => showLoop(loop), width, `${plural(code.length, "instruction")}, `, stack, element("span", "heat", share(loop.samples))));
    }
    return parts;
  }));
}

const isInside = (loop, block) => block !== null && block >= loop.first && block <= loop.last;

/** The shuffles of the optimised IR, and those of the wasm that did not last until then. */
function shuffleCards(view, wasm, showIr, showWasm) {
  const notes = view.shuffles.map((shuffle) => ({ ...shuffle, source: view.ir[shuffle.line].source }));
  const survivors = new Set(notes.map((note) => note.source));
  wasm.forEach((text, source) => {
    const lanes = /^\s*i8x16\.shuffle ([\d ]+)/.exec(text)?.[1];
    const plan = "no shuffle of its own: it was merged into\nother operations, or is not needed";
    if (lanes && !survivors.has(source)) notes.push({ source, mask: lanes.trim().split(" ").map(Number), plan });
  });
  return notes.sort((a, b) => a.source - b.source).map(({ source, line, mask, plan }) => {
    const title = `${8 * mask.length}-bit shuffle${source === null ? "" : ` from wasm line ${source + 1}`}`;
    const show = () => (line === undefined ? showWasm(source) : showIr(line));
    const card = lazyCard("shuffle", () => [button(show, element("b", "", title)), drawShuffle(mask), element("pre", "", plan)]);
    return Object.assign(card, { source, line });
  });
}
