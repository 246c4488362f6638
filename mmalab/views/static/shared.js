// What all widgets share. Strings always become text nodes: nothing here parses HTML.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return node;
}

/** An element: html("button", { class: "x", onclick }, "text", [more, children]). */
export const html = (name, attributes = {}, ...children) => fill(document.createElement(name), attributes, children);

export const svg = (name, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);

/** Replace what an element holds. */
export function show(node, ...children) {
  node.replaceChildren();
  return fill(node, {}, children);
}

export const range = (count) => Array.from({ length: count }, (_, i) => i);
export const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
export const span = (first, count) => (count > 1 ? `${first}–${first + count - 1}` : `${first}`);
export const counted = (count, one, many = `${one}s`) => `${count} ${count === 1 ? one : many}`;
export const grouped = (number) => number.toLocaleString("en");
export const percent = (share) => `${Math.round(100 * share)}%`;
export const laneColour = (lane) => `var(--ml-lane-${lane % 32})`;
export const hue = (category) => `var(--ml-hue-${category % 8})`;

/** A label on a lane's colour or a hue. */
export const chip = (colour, text) => html("span", { class: "ml-chip", style: `background: ${colour}` }, text);

/** JupyterLab takes a key that bubbles up to it for a command. Leave it only its chords, such as Ctrl+S. */
function keepKey(event) {
  const runsCell = event.key === "Enter" && (event.shiftKey || event.altKey);
  if (!event.ctrlKey && !event.metaKey && !runsCell) event.stopPropagation();
}

/**
 * When a script takes over two seconds to load, as on a busy machine, anywidget drops every later message from
 * Python. Find out with an empty message. If so, let ipywidgets' own handler take them, and ask for what was lost.
 */
async function keepListening(model) {
  const inner = await model.widget_manager.get_model(model.get("_comm_id"));
  try {
    await inner._handle_comm_msg({ content: { data: {} } });
  } catch {
    const ipywidgets = Object.getPrototypeOf(inner.constructor.prototype);
    inner.comm.on_msg(ipywidgets._handle_comm_msg.bind(inner));
    inner.comm.send({ method: "request_state" });
  }
}

/**
 * A widget's default export. `setup(root, model, watch)` runs once for each view, and may return a clean-up.
 * `watch(["data", ...], draw)` calls `draw` now, and again whenever one of those traits changes.
 */
export function widget(name, setup) {
  return {
    render({ model, el }) {
      const root = html("div", { class: `ml ml-${name}`, onkeydown: keepKey });
      const undo = [];
      const watch = (traits, draw) => {
        const redraw = () => keepingFocus(root, "[tabindex]", draw);
        for (const trait of traits) {
          model.on(`change:${trait}`, redraw);
          undo.push(() => model.off(`change:${trait}`, redraw));
        }
        draw();
      };
      el.append(root);
      undo.push(setup(root, model, watch));
      if (!root.querySelector("[role=alert]")) root.append(errorLine(model, watch));
      keepListening(model).catch(console.warn);
      return () => undo.forEach((step) => step?.());
    },
  };
}

/** If `draw` replaces the match of `selector` that has the focus, the one that takes its place gets it. */
export function keepingFocus(root, selector, draw) {
  const stops = () => [...root.querySelectorAll(selector)];
  const place = stops().indexOf(document.activeElement);
  draw();
  if (place >= 0 && !root.contains(document.activeElement)) stops()[place]?.focus({ preventScroll: true });
}

/** Call `draw` whenever the node's width changes, as when it first appears. Returns a clean-up. */
export function onResize(node, draw) {
  let width = node.clientWidth;
  function check() {
    if (node.clientWidth === width) return;
    width = node.clientWidth;
    if (width > 0) draw();
  }
  const observer = new ResizeObserver(() => requestAnimationFrame(check));
  observer.observe(node);
  return () => observer.disconnect();
}

/** The width that a plot may take, so that its text need not shrink in a narrow window. */
export const plotWidth = (root, margins, most) => clamp(root.clientWidth - margins - 4, most / 2, most);

export function setTrait(model, trait, value) {
  model.set(trait, value);
  model.save_changes();
}

// Controls, each tied both ways to a trait. Make them once, outside `watch`, so that they keep the focus.

function control(model, trait, label, input, update) {
  model.on(`change:${trait}`, () => update(model.get(trait)));
  update(model.get(trait));
  return html("label", { class: "ml-control" }, html("span", {}, label), input);
}

/** `options` are values, or [value, text] pairs; or a function that picks them from `data`, if they change. */
export function menu(model, trait, label, options) {
  const onchange = () => setTrait(model, trait, pairs[input.selectedIndex][0]);
  const input = html("select", { name: trait, onchange });
  let pairs = [];
  function update() {
    const now = typeof options === "function" ? options(model.get("data")) : options;
    const wanted = now.map((option) => (Array.isArray(option) ? option : [option, option]));
    if (JSON.stringify(wanted) !== JSON.stringify(pairs)) {
      pairs = wanted;
      input.replaceChildren(...pairs.map(([, text]) => html("option", {}, text)));
    }
    input.selectedIndex = pairs.findIndex(([value]) => value === model.get(trait));
  }
  model.on("change:data", update);
  return control(model, trait, label, input, update);
}

export function slider(model, trait, label, min, max, step = 1) {
  const oninput = () => setTrait(model, trait, input.valueAsNumber);
  const input = html("input", { type: "range", name: trait, min, max, step, oninput });
  const output = html("output");
  return control(model, trait, label, [input, output], (now) => {
    input.value = now;
    output.value = now;
  });
}

export function checkbox(model, trait, label) {
  const input = html("input", { type: "checkbox", name: trait, onchange: () => setTrait(model, trait, input.checked) });
  return control(model, trait, label, input, (now) => {
    input.checked = now;
  });
}

/** A line of text, or a number if the trait is one. It is sent on Enter, or on leaving it. */
export function field(model, trait, label, size = 30) {
  const numeric = typeof model.get(trait) === "number";
  const kind = numeric ? { type: "number", required: true } : { type: "text", spellcheck: "false" };
  function onchange() {
    if (input.reportValidity()) setTrait(model, trait, numeric ? input.valueAsNumber : input.value);
  }
  function onkeydown(event) {
    if (event.key === "Enter") onchange(); // in a notebook, Enter fires no change
  }
  const input = html("input", { ...kind, name: trait, style: `width: ${size}ch`, onchange, onkeydown });
  return control(model, trait, label, input, (now) => {
    input.value = now;
  });
}

/** Make `node` a tab stop whose arrow keys call `move(rows, columns)`. */
export function arrows(node, move) {
  const steps = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  node.tabIndex = 0;
  node.role ??= "group";
  node.addEventListener("keydown", (event) => {
    if (!(event.key in steps)) return;
    event.preventDefault();
    move(...steps[event.key]);
  });
  return node;
}

/** A descriptor's bits. A field is its digits and their meaning; one with no meaning is unused. */
export function bitFields(fields) {
  const box = ([digits, meaning]) =>
    html("div", { class: meaning ? "used" : "unused" }, html("code", {}, digits), html("div", {}, meaning));
  return html("div", { class: "ml-bits" }, fields.map(box));
}

/** The line that says in words what the picture shows. Screen readers speak its changes. */
export const readout = () => html("div", { class: "ml-readout", role: "status" });

/** The line that shows the widget's `error` trait. While it does, shared.css hides all but the controls. */
export function errorLine(model, watch) {
  const line = html("div", { class: "ml-error", role: "alert" });
  watch(["error"], () => show(line, model.get("error")));
  return line;
}
