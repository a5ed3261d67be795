
"use strict";
// Names come from the model, so they enter the page only as text nodes.
const data = JSON.parse(document.getElementById("data").textContent);
const { kernels, nodes } = data;
const byId = (id) => document.getElementById(id);
const marks = kernels.map(() => []); // the elements that stand for each kernel
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const most = (numbers) => numbers.reduce((a, b) => Math.max(a, b), -Infinity);
const least = (numbers) => numbers.reduce((a, b) => Math.min(a, b), Infinity);
const colour = (n) => (n === undefined ? "#fff" : `hsl(${(n * 137.5 + 205) % 360} 72% 78%)`);
const rounded = (x) => String(Number(x.toPrecision(3)));
const duration = (ms) => (ms < 1 ? `${rounded(ms * 1000)} µs` : `${rounded(ms)} ms`);
const timeOf = (kernel) => kernel.time?.milliseconds ?? 0;
let selected = -1;

function bytes(count) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(count, 1)) / 10));
  return `${rounded(count / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function add(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function mark(element, ...owners) {
  if (owners.length) element.dataset.kernel = owners.at(-1);
  for (const owner of owners) marks[owner].push(element);
  return element;
}

// The graph

const WIDTH = 104, HEIGHT = 17, ACROSS = 116, DOWN = 26, GUTTER = 22, MARGIN = 20;
const centre = ({ place: [column, across] }) => MARGIN + column * GUTTER + across * ACROSS + WIDTH / 2;
const topOf = (node) => MARGIN + node.place[2] * DOWN;
const extent = [most(nodes.map(centre)) + WIDTH / 2 + 2 * MARGIN, most(nodes.map(topOf)) + HEIGHT + MARGIN];
const edges = nodes.flatMap((node) => node.sources.map((source) => [nodes[source], node]));
const crosses = ([from, to]) => from.place[0] !== to.place[0];
let zoom = 1;

function curve([from, to]) {
  const [x1, y1, x2, y2] = [centre(from), topOf(from) + HEIGHT, centre(to), topOf(to)];
  if (crosses([from, to])) return `M${x1} ${y1}C${x1} ${y1 + 30} ${x2} ${y2 - 30} ${x2} ${y2}`;
  if (y2 - y1 < DOWN) return `M${x1} ${y1}L${x2} ${y2}`;
  // An edge that skips rows goes round the right of them.
  const [a, b, bulge] = [x1 + WIDTH / 2, x2 + WIDTH / 2, Math.min(30, 8 + (y2 - y1) / 12)];
  const side = Math.max(a, b) + bulge;
  return `M${a} ${y1 - HEIGHT / 2}C${side} ${y1} ${side} ${y2} ${b} ${y2 + HEIGHT / 2}`;
}

function stubs([from, to]) {
  return `M${centre(from) + 20} ${topOf(from) + HEIGHT}l9 7M${centre(to) - 20} ${topOf(to)}l-9 -7`;
}

function drawGraph() {
  const graph = byId("graph");
  graph.setAttribute("viewBox", `0 0 ${extent.join(" ")}`);
  add(graph, "path", { d: edges.map((edge) => (crosses(edge) ? stubs : curve)(edge)).join("") });
  for (const node of nodes) {
    const [x, y, fill] = [centre(node), topOf(node), colour(node.kernels.at(-1))];
    node.element = add(graph, "g");
    const box = add(node.element, "rect", { x: x - WIDTH / 2, y, width: WIDTH, height: HEIGHT, rx: 4, fill });
    const owners = node.kernels.map((n) => kernels[n].name).join(", ");
    add(mark(box, ...node.kernels), "title", {}, `${node.type} "${node.name}"\n${owners}`);
    const label = node.type === "Data" ? node.name : node.type;
    add(node.element, "text", { x, y: y + 12.5 }, label.length > 15 ? `${label.slice(0, 14)}…` : label);
  }
  add(graph, "path", { id: "links" });
  byId("caption").textContent =
    `${nodes.length} nodes, coloured by kernel; read down each column. ` +
    `${data.hidden} constants, views and folded nodes are left out.`;
  scale(Math.min(1.3, Math.max(0.7, (byId("viewport").clientHeight - 18) / extent[1])));
}

function scale(factor) {
  const view = byId("viewport"), before = zoom, middle = view.scrollLeft + view.clientWidth / 2;
  zoom = Math.min(3, Math.max(0.1, zoom * factor));
  byId("graph").setAttribute("width", extent[0] * zoom);
  byId("graph").setAttribute("height", extent[1] * zoom);
  if (view.scrollLeft) view.scrollLeft = (middle * zoom) / before - view.clientWidth / 2;
}

// The charts

const LEFT = 56, RIGHT = 510, TOP = 8, BOTTOM = 160;

function gridLine(chart, y, label) {
  add(chart, "path", { d: `M${LEFT} ${y}H${RIGHT}` });
  add(chart, "text", { x: LEFT - 4, y: y + 4, "text-anchor": "end" }, label);
}

function axisLabel(chart, x, label, y = BOTTOM + 13) {
  add(chart, "text", { x, y, "text-anchor": "middle" }, label);
}

function drawArena() {
  const chart = byId("arena"), size = Math.max(0, most(data.arena.map(([, at, n]) => at + n)));
  byId("arena-caption").textContent = size ? `The arena over time: ${bytes(size)}` : "No tensor needs the arena.";
  if (!size) return;
  const x = (step) => LEFT + ((RIGHT - LEFT) * step) / data.steps.length;
  const y = (offset) => BOTTOM - ((BOTTOM - TOP) * offset) / size;
  for (const part of [0, 0.5, 1]) {
    gridLine(chart, y(size * part), bytes(size * part));
    const step = Math.round((data.steps.length - 1) * part);
    axisLabel(chart, x(step + 0.5), step);
  }
  axisLabel(chart, (LEFT + RIGHT) / 2, "step", BOTTOM + 26);
  for (const [owner, offset, count, first, last] of data.arena) {
    const box = { x: x(first), width: x(last + 1) - x(first), y: y(offset + count) };
    const tenant = add(chart, "rect", { ...box, height: y(offset) - box.y, fill: colour(owner) });
    add(mark(tenant, owner), "title", {}, `${bytes(count)} from ${kernels[owner].name}`);
  }
}

function drawRoofline() {
  const chart = byId("roof"), caption = byId("roof-caption");
  if (!data.peaks) {
    caption.textContent = data.target === "cuda"
      ? "Kernels on a GPU are not timed here."
      : "Nothing was timed: model.explain(inputs) adds times and the roofline.";
    return;
  }
  const { gigaflops, gigabytes_per_second: bandwidth } = data.peaks, ridge = gigaflops / bandwidth;
  caption.textContent = `The roofline: ${rounded(gigaflops)} GFLOP/s and ${rounded(bandwidth)} GB/s. Area is time.`;
  const points = kernels.flatMap(({ time }, n) =>
    time?.gigaflops && time.gigabytes_per_second
      ? [[n, time.gigaflops / time.gigabytes_per_second, time.gigaflops]] : []);
  const range = (values) => [Math.floor(Math.log10(least(values))), Math.log10(most(values) * 1.6)];
  const [x0, x1] = range([ridge / 3, ridge * 3, ...points.map((point) => point[1])]);
  const [y0, y1] = range([gigaflops, gigaflops / 10, ...points.map((point) => point[2])]);
  const x = (value) => LEFT + ((RIGHT - LEFT) * (Math.log10(value) - x0)) / (x1 - x0);
  const y = (value) => BOTTOM - ((BOTTOM - TOP) * (Math.log10(value) - y0)) / (y1 - y0);
  for (let n = y0; n <= y1; n++) gridLine(chart, y(10 ** n), rounded(10 ** n));
  for (let n = x0; n <= x1; n++) axisLabel(chart, x(10 ** n), rounded(10 ** n));
  axisLabel(chart, (LEFT + RIGHT) / 2, "GFLOP/s against operations for each byte", BOTTOM + 26);
  const start = Math.max(10 ** x0, 10 ** y0 / bandwidth);
  add(chart, "path", { class: "limit", d: `M${x(start)} ${y(start * bandwidth)}L${x(ridge)} ${y(gigaflops)}H${RIGHT}` });
  const longest = most(kernels.map(timeOf));
  for (const [n, intensity, rate] of points) {
    const r = Math.max(2.5, 9 * Math.sqrt(timeOf(kernels[n]) / longest));
    const dot = add(chart, "circle", { cx: x(intensity), cy: y(rate), r, fill: colour(n) });
    add(mark(dot, n), "title", {}, `${kernels[n].name}: ${duration(timeOf(kernels[n]))}`);
  }
}

// The list and the details

function listKernels() {
  const longest = most(kernels.map(timeOf));
  kernels.forEach((kernel, n) => {
    const row = (kernel.row = mark(add(byId("kernels"), "div", { role: "option" }), n));
    const share = longest ? (100 * timeOf(kernel)) / longest : 0;
    row.style.background = `linear-gradient(to right, #e9edf3 ${share}%, #fff 0)`;
    row.style.paddingLeft = `${8 + 12 * kernel.depth}px`;
    add(row, "span", { class: "swatch" }).style.background = colour(n);
    add(row, "span", {}, kernel.name);
    add(row, "span", {}, kernel.time ? duration(timeOf(kernel)) : "");
  });
}

function arrange() {
  const wanted = byId("search").value.trim().toLowerCase(), ordered = [...kernels];
  const matches = (text) => text.toLowerCase().includes(wanted);
  const found = new Set();
  for (const node of nodes) {
    const isOwn = matches(node.name) || matches(node.type);
    if (isOwn) node.kernels.forEach((n) => found.add(kernels[n]));
    node.element.classList.toggle("dimmed", !isOwn && !node.kernels.some((n) => matches(kernels[n].name)));
  }
  if (byId("order").value === "time") ordered.sort((a, b) => timeOf(b) - timeOf(a));
  for (const kernel of ordered) {
    kernel.row.hidden = !(found.has(kernel) || [kernel.name, ...kernel.nodes].some(matches));
    byId("kernels").append(kernel.row);
  }
}

const opened = new Map([["Nodes", false]]);

function section(title, tag, text) {
  const part = add(byId("details"), "details");
  part.open = opened.get(title) ?? true;
  add(part, "summary", {}, title).onclick = () => opened.set(title, !part.open);
  return add(part, tag, { "data-part": title }, text);
}

function describe(n) {
  const kernel = kernels[n], { time } = kernel, side = byId("details");
  side.replaceChildren();
  add(side, "h2", {}, kernel.name);
  add(side, "p", { class: "quiet" },
    `${kernel.nodes.length} nodes on ${kernel.engine}: ${kernel.operations.toLocaleString("en")} operations, ${bytes(kernel.bytes)}`);
  if (time) {
    const rates = `${rounded(time.gigaflops)} GFLOP/s, ${rounded(time.gigabytes_per_second)} GB/s`;
    const launches = time.launches > 1 ? ` in ${time.launches} launches` : "";
    add(side, "p", {}, `${duration(time.milliseconds)}${launches}: ${rates}, ${Math.round(100 * time.share_of_peak)}% of the roof`);
  }
  const apart = kernels.flatMap((other, from) =>
    other.readers.flatMap(([to, reason]) =>
      from === n ? [["Its reader ", to, reason]] : to === n ? [["Its source ", from, reason]] : []));
  const reasons = apart.length && section("Why its neighbours are apart", "ul");
  for (const [role, other, reason] of apart) {
    const item = add(reasons, "li", {}, role);
    add(item, "a", { href: "#", "data-kernel": other }, kernels[other].name);
    item.append(`: ${reason}.`);
  }
  const names = section("Nodes", "ul");
  for (const name of kernel.nodes) add(names, "li", {}, name);
  const code = kernel.code.map((key) => data.texts[key]).join("\n\n");
  for (const [title, text] of [["Formulas", kernel.formulas], ["Loops", kernel.loops], [data.language, code]]) {
    if (text) section(title, "pre", text);
  }
}

function select(n, origin) {
  for (const element of marks[selected] ?? []) element.classList.remove("selected");
  kernels[selected]?.row.removeAttribute("aria-selected");
  for (const element of marks[(selected = n)]) element.classList.add("selected");
  kernels[n].row.setAttribute("aria-selected", true);
  const own = edges.filter((edge) => crosses(edge) && edge.some((node) => node.kernels.includes(n)));
  byId("links").setAttribute("d", own.map(curve).join(""));
  describe(n);
  // scrollIntoView would move a notebook around its frame too.
  const list = byId("kernels"), view = byId("viewport"), node = nodes.find((x) => x.kernels.includes(n));
  const above = kernels[n].row.getBoundingClientRect().top - list.getBoundingClientRect().top;
  if (above < 0 || above > list.clientHeight - 24) list.scrollTop += above - list.clientHeight / 2;
  if (node && !byId("graph").contains(origin)) {
    view.scrollTo(centre(node) * zoom - view.clientWidth / 2, topOf(node) * zoom - view.clientHeight / 2);
  }
}

document.addEventListener("click", (event) => {
  const owner = event.target.closest("[data-kernel]");
  if (!owner) return;
  event.preventDefault();
  select(Number(owner.dataset.kernel), owner);
});
byId("kernels").onkeydown = (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const rows = [...byId("kernels").children].filter((row) => !row.hidden);
  const row = step && rows[rows.indexOf(kernels[selected]?.row) + step];
  if (step) event.preventDefault();
  if (row) select(Number(row.dataset.kernel), row);
};
byId("search").oninput = byId("order").onchange = arrange;
byId("smaller").onclick = () => scale(1 / 1.3);
byId("larger").onclick = () => scale(1.3);

const total = sum(kernels.map(timeOf)), [inputs, outputs] = data.signature;
const brief = (items) => items.slice(0, 3).join(", ") + (items.length > 3 ? ", …" : "");
document.title = byId("title").textContent = data.name || "model";
byId("summary").textContent = [
  `${kernels.length} kernels for ${data.target}${total ? `, ${duration(total)}` : ""}.`,
  `${brief(inputs)} → ${brief(outputs)}`, ...data.notes,
].join("  ");
listKernels();
drawArena();
drawRoofline();
drawGraph();
if (kernels.length) select(kernels.map(timeOf).indexOf(most(kernels.map(timeOf))), null);
