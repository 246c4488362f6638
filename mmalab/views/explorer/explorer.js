// Matrices beside the lanes' registers: what is picked, and what that lights. panels.py describes the data.
import { arrange } from "./arrange.js";
import { describeElement, describeLane, Fragment } from "./fragment.js";
import { drawMatrices } from "./matrices.js";
import { drawTable } from "./table.js";
import { arrows, html, keepingFocus, menu, onResize, range, readout, show, widget } from "../static/shared.js";

const INVITATION = [
  "An element shows the lane that holds it, and a register the row,column of its elements. One box is one register.",
  "Point at any of them. Click to keep it, move with the arrow keys, let go with Esc.",
];

const same = (a, b) => a?.fragment === b?.fragment && a?.cell === b?.cell && a?.lane === b?.lane;

class Explorer {
  constructor(root, content, data) {
    Object.assign(this, { root, data, page: 0, block: 0, hovered: null });
    this.fragments = data.operands.map((operand) => new Fragment(operand, data.blocks));
    this.held = this.fragments.filter((fragment) => fragment.count > 0);
    this.shows = { matrices: "lanes", registers: this.held.some((f) => f.values) ? "values" : "places" };
    this.pageSize = data.lanes > 64 ? 32 : data.lanes;
    // A pick is { lane }, or { fragment, cell } with the slot if it was made among the registers.
    const picked = (pick) => pick && { ...pick, fragment: this.named(pick.operand) };
    this.wrong = picked(data.wrong);
    this.pinned = this.wrong ?? picked(data.pick);
    this.words = readout();
    this.matrices = html("div", { class: "matrices" });
    this.table = html("div", { class: "table" });
    show(
      content,
      html(
        "div",
        { class: "ml-controls" },
        html("span", { class: "ml-title" }, data.title),
        html("span", { class: "formula" }, data.formula),
        this.shows.registers === "values" && [this.choice("matrices", "lanes"), this.choice("registers", "places")],
      ),
      this.wrong?.message ? html("div", { class: "ml-error" }, `✕ ${this.wrong.message}`) : null,
      html("div", { class: "body" }, this.matrices, this.table),
      this.words,
      html("div", { class: "ml-note" }, data.notes.join(" ")),
    );
    root.onkeydown = (event) => {
      if (event.key === "Escape") this.pin(null);
    };
  }

  named = (name) => this.fragments.find((fragment) => fragment.name === name);

  choice(what, plain) {
    const onchange = ({ target }) => {
      this.shows[what] = target.value;
      this.build();
    };
    const options = [plain, "values"].map((text) => html("option", { selected: text === this.shows[what] }, text));
    return html(
      "label",
      { class: "ml-control" },
      html("span", {}, `${what} show`),
      html("select", { onchange }, options),
    );
  }

  buttons(name, count, current, turn) {
    const button = (n) => html("button", { "aria-pressed": `${n === current}`, onclick: () => turn(n) }, n);
    return html(
      "div",
      { class: "ml-controls pages" },
      html("span", { class: "ml-note" }, name),
      range(count).map(button),
    );
  }

  build() {
    const width = this.root.clientWidth;
    if (width === 0) return;
    this.plan = arrange(this.fragments, this.data, this.shows, width - 6);
    this.root.classList.toggle("beside", this.plan.beside);
    this.redraw(this.matrices, drawMatrices);
    this.redraw(this.table, drawTable);
    this.update();
  }

  redraw(node, draw) {
    keepingFocus(node, "button, svg", () => show(node, draw(this)));
  }

  /** Make a sheet answer the pointer and the keys. `pickAt(row, col)` and `move(down, right)` give picks. */
  listen(sheet, label, pickAt, move) {
    const { node } = sheet;
    const under = (event) => sheet.under(event) && pickAt(...sheet.under(event));
    const hover = (pick) => {
      if (same(pick, this.hovered)) return;
      this.hovered = pick;
      this.update();
    };
    node.onpointermove = (event) => hover(under(event));
    node.onpointerleave = () => hover(null);
    node.onclick = (event) => this.pin(same(under(event), this.pinned) ? null : under(event));
    node.setAttribute("role", "application");
    node.setAttribute("aria-label", label);
    arrows(node, (down, right) => {
      this.pin(move(down, right));
      document.activeElement.querySelector(".rings .picked")?.scrollIntoView({ block: "nearest" });
    });
  }

  pin(pick) {
    this.pinned = pick;
    this.hovered = null;
    this.update();
  }

  /** What a pick lights, as [fragment, cells]: what feeds an element, or else all that its lane holds. */
  lights({ fragment, cell, slot, lane }) {
    const heldBy = (lane, f) => [f, f.slotsIn(lane).map((s) => f.cells[s])];
    if (!fragment) return this.held.map((f) => heldBy(lane, f));
    const linked = Object.keys(fragment.links)
      .map(this.named)
      .map((other) => [other, fragment.meets(cell, other)]);
    if (linked.length > 0 || fragment.count === 0) return [[fragment, [cell]], ...linked];
    const owner = fragment.laneOf(slot ?? fragment.slotsOf[cell][0]);
    return [[fragment, [cell]], heldBy(owner, fragment)];
  }

  ownersOf = ({ fragment, cell, lane }) => (fragment ? fragment.lanesOf([cell]) : [lane]);

  /** Where a pick lies on one sheet. The column of lanes has `lane`, and every other sheet `local`. */
  placesOf(pick, { lane, local }) {
    if (lane) return this.ownersOf(pick).flatMap(lane);
    return pick.fragment ? local(pick.fragment, pick.cell) : [];
  }

  update() {
    const pick = this.hovered ?? this.pinned;
    const owners = pick ? this.ownersOf(pick) : [];
    if (pick) this.follow(pick, owners);
    const lights = pick ? this.lights(pick) : [];
    const lanes = pick?.fragment ? lights.flatMap(([f, cells]) => f.lanesOf(cells)) : owners;
    const rings = [];
    if (pick && !same(pick, this.wrong)) rings.push([pick, "picked"]);
    if (this.wrong) rings.push([this.wrong, "wrong"]);
    for (const entry of [...this.matrixSheets, ...this.tableSheets]) {
      const lit = entry.lane
        ? lanes.flatMap(entry.lane)
        : lights.flatMap(([fragment, cells]) => cells.flatMap((cell) => entry.local(fragment, cell)));
      const ringed = rings.flatMap(([each, kind]) => this.placesOf(each, entry).map((at) => [at, kind]));
      entry.sheet.mark(lit, ringed);
    }
    this.root.classList.toggle("picking", Boolean(pick));
    show(
      this.words,
      this.describe(pick, lights).map((line) => html("div", { class: !pick && "ml-note" }, line)),
    );
    if (!this.table.matches(":hover") || !this.hovered) this.reveal();
  }

  describe(pick, lights) {
    if (!pick) return INVITATION;
    return pick.fragment ? describeElement(pick, lights, this.data.block_name) : describeLane(pick.lane, this.held);
  }

  /** Turn to the page of lanes, and the block, in which a pick lies. */
  follow(pick, owners) {
    const pages = owners.map((lane) => Math.floor(lane / this.pageSize));
    if (pages.length && !pages.includes(this.page)) {
      this.page = pages[0];
      this.redraw(this.table, drawTable);
    }
    const [first] = this.held;
    const [block] = pick.fragment?.locate(pick.cell) ?? first.locate(first.cells[pick.lane * first.count]);
    if (this.plan.blocksShown < this.data.blocks && block !== this.block) {
      this.block = block;
      this.redraw(this.matrices, drawMatrices);
    }
  }

  /** Scroll a wide table sideways to the picked register. */
  reveal() {
    const ring = this.table.querySelector(".columns .rings rect");
    if (!ring) return;
    const columns = ring.closest(".columns");
    const at = ring.getBoundingClientRect();
    const frame = columns.getBoundingClientRect();
    if (at.left < frame.left || at.right > frame.right) columns.scrollLeft += at.left - frame.left - frame.width / 2;
  }
}

const MENUS = {
  chip: "chip",
  opcode: "instruction",
  shape: "shape",
  types: "types",
  selector_a: "A's byte-id, thread-id",
  selector_b: "B's byte-id, thread-id",
};

/** The menus, if this picture has any. Only a block-scaled mma has entries for the selectors. */
function picker(model, watch) {
  if (!model.get("data").menus) return [];
  const menus = Object.entries(MENUS).map(([trait, label]) => {
    const control = menu(model, trait, label, (data) => data.menus[trait] ?? []);
    watch(["data"], () => {
      control.hidden = !(trait in model.get("data").menus);
    });
    return control;
  });
  return [html("div", { class: "ml-controls" }, menus)];
}

export default widget("explorer", (root, model, watch) => {
  const content = html("div");
  root.append(...picker(model, watch), content);
  let explorer;
  watch(["data"], () => {
    explorer = new Explorer(root, content, model.get("data"));
    explorer.build();
  });
  return onResize(root, () => explorer.build());
});
