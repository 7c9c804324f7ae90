// Draws a shuffle: its inputs' lanes above, its result's below, and an arrow for each lane that moves between them.

/** The IR's `SHUFFLE_ZERO` and `SHUFFLE_ANY`. */
const [ZERO, ANY] = [0x80, 0xff];

/** The mask in lanes of `size` bytes, or null if it moves less than such a lane. */
function inLanes(mask, size) {
  const lanes = [];
  for (let start = 0; start < mask.length; start += size) {
    const sources = mask.slice(start, start + size).flatMap((entry, byte) => {
      return entry === ANY ? [] : [entry === ZERO ? ZERO : (entry - byte) / size];
    });
    if (sources.some((source) => source !== sources[0] || !Number.isInteger(source))) return null;
    lanes.push(sources[0] ?? ANY);
  }
  return lanes;
}

function shape(name, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...children);
  return made;
}

function drawShuffle(mask) {
  const lanes = [8, 4, 2, 1].map((size) => inLanes(mask, size)).find(Boolean);
  const count = lanes.length;
  const inputs = lanes.some((source) => source >= count && source < 2 * count) ? 2 : 1;
  const [cell, gap, height, below] = [count > 8 ? 17 : count > 4 ? 24 : 36, 12, 16, 56];
  const width = inputs * (count * cell + gap) - gap + 2;
  const above = (source) => 1 + source * cell + (source >= count ? gap : 0);
  const box = (x, y, label) => [
    shape("rect", { x, y, width: cell - 2, height, rx: 2 }),
    shape("text", { x: x + cell / 2 - 1, y: y + height / 2 }, label),
  ];
  const input = (source) => (source < count ? "a" : "b");
  const name = (source) => (count > 8 ? "" : input(source)) + (source % count);

  const parts = [];
  for (let source = 0; source < inputs * count; source++) {
    parts.push(shape("g", { class: lanes.includes(source) ? input(source) : "unused" }, ...box(above(source), 1, name(source))));
  }
  lanes.forEach((source, lane) => {
    const x = (width - count * cell) / 2 + lane * cell;
    if (source === ZERO || source === ANY) {
      parts.push(shape("g", { class: "unused" }, ...box(x, below, source === ZERO ? "z" : "_")));
      return;
    }
    const [from, to, middle] = [above(source) + cell / 2 - 1, x + cell / 2 - 1, (height + below) / 2];
    const arrow = shape("path", { d: `M${from} ${height + 1}C${from} ${middle} ${to} ${middle - 6} ${to} ${below - 5}` });
    const head = shape("polygon", { points: `${to - 3},${below - 6} ${to + 3},${below - 6} ${to},${below}` });
    parts.push(shape("g", { class: input(source) }, arrow, head, ...box(x, below, name(source))));
  });
  const spoken = lanes.map((source) => ({ [ZERO]: "zero", [ANY]: "any" })[source] ?? input(source) + (source % count));
  return shape("svg", { width, height: below + height + 2, role: "img", "aria-label": spoken.join(" ") }, ...parts);
}
