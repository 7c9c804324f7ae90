// A list that draws only the rows in view, so that its length costs nothing.

const ROW_HEIGHT = 18;

/** Strings among the children become text, never markup. */
function element(name, className, ...children) {
  const made = document.createElement(name);
  made.className = className;
  made.append(...children);
  return made;
}

class Rows {
  count = 0;
  cursor = null;
  linked = new Set();

  /** `describe(row)` gives {text, heat, gutter, tag, classes, title}. `choose(row)` hears of clicks and keys. */
  constructor(box, describe, choose) {
    Object.assign(this, { box, describe, choose, canvas: element("div", "") });
    box.classList.add("rows");
    box.role = "listbox";
    box.tabIndex = 0;
    box.append(this.canvas);
    box.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(box);
    box.addEventListener("click", (event) => {
      const row = event.target.closest(".row");
      if (row && getSelection().isCollapsed) this.moveTo(Number(row.dataset.row));
    });
    box.addEventListener("keydown", (event) => this.press(event));
  }

  reset(count) {
    Object.assign(this, { count, cursor: null, linked: new Set(), drawn: null });
    this.canvas.style.height = `${count * ROW_HEIGHT}px`;
    this.box.scrollTo(0, 0);
    this.draw();
  }

  get first() {
    return Math.ceil(this.box.scrollTop / ROW_HEIGHT);
  }

  get page() {
    return Math.max(1, Math.floor(this.box.clientHeight / ROW_HEIGHT) - 1);
  }

  press(event) {
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: this.page, PageUp: -this.page, End: Infinity, Home: -Infinity }[event.key];
    if (step === undefined || this.count === 0) return;
    event.preventDefault();
    const start = [...this.linked].find((row) => this.isInView(row)) ?? this.first;
    const row = this.cursor === null && Math.abs(step) === 1 ? start : (this.cursor ?? start) + step;
    this.moveTo(Math.max(0, Math.min(this.count - 1, row)));
  }

  isInView(row) {
    return row >= this.first && row < this.first + this.page;
  }

  moveTo(row) {
    if (!this.isInView(row)) this.box.scrollTop = (row < this.first ? row : row + 1 - this.page) * ROW_HEIGHT;
    this.mark([], row);
    this.choose(row);
  }

  /** Highlights rows. Unless the list has the cursor, it brings the first into view if none is. */
  mark(rows, cursor = null) {
    Object.assign(this, { linked: new Set(rows), cursor, drawn: null });
    const shown = rows.filter((row) => this.isInView(row)).length;
    const isWhole = rows.at(-1) - rows[0] + 1 === rows.length;
    if (cursor === null && rows.length > 0 && (isWhole ? shown < rows.length : shown === 0)) {
      this.box.scrollTop = (rows[0] - Math.max(1, Math.floor((this.page - rows.length) / 3))) * ROW_HEIGHT;
    }
    this.draw();
  }

  draw() {
    const [start, end] = [Math.max(0, this.first - 5), Math.min(this.count, this.first + this.page + 5)];
    if (this.drawn === `${start} ${end}`) return;
    this.drawn = `${start} ${end}`;
    const rows = [];
    for (let row = start; row < end; row++) {
      const { text, heat, gutter, tag, classes = "", title = "" } = this.describe(row);
      const line = element("div", `row ${classes} ${this.linked.has(row) ? "linked" : ""}`, element("span", "text", text));
      if (gutter !== undefined) line.prepend(element("span", "gutter", gutter));
      if (heat !== undefined) line.prepend(element("span", "heat", heat));
      if (tag) line.append(element("span", "tag", tag));
      Object.assign(line, { title, id: `${this.box.id}-${row}`, role: "option", ariaSelected: row === this.cursor });
      Object.assign(line, { ariaPosInSet: row + 1, ariaSetSize: this.count });
      line.dataset.row = row;
      line.style.top = `${row * ROW_HEIGHT}px`;
      rows.push(line);
    }
    this.canvas.replaceChildren(...rows);
    this.box.setAttribute("aria-activedescendant", this.cursor === null ? "" : `${this.box.id}-${this.cursor}`);
  }
}
