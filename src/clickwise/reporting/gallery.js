// Draws what gallery.py wrote. Text goes in only as text nodes, never as markup.
const { stages, steps, pictures } = JSON.parse(document.getElementById("gallery-data").textContent);
const [filters, cards, count, more] = ["filters", "cards", "count", "more"].map((id) =>
  document.getElementById(id),
);
const PAGE = 24;
const MOST_CHOICES = 100;
let matching = [];

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity));
  return node;
}
const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const stageClass = (index) => `stage-${(stages.length - 1 - index) % 6}`;

function box(kind, [left, top, right, bottom], margin, title) {
  const [width, height] = [right - left + 2 * margin, bottom - top + 2 * margin];
  const place = { x: left - margin, y: top - margin, width, height };
  return svg("rect", { class: kind, ...place }, svg("title", {}, title ?? ""));
}

function drawing(step) {
  const [width, height] = step.size;
  const radius = Math.max(width, height) / (width > 800 ? 110 : 55);
  const circle = (kind, r) => ([cx, cy]) => svg("circle", { class: kind, cx, cy, r });
  return svg(
    "svg",
    { class: "shot", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "screenshot" },
    step.picture ? svg("image", { href: pictures[step.picture], width, height }) : [],
    step.targets.map(([points, banned]) =>
      svg("polygon", { class: banned ? "target banned" : "target", points }),
    ),
    step.targets.length ? [] : step.points.map(circle("target", 2 * radius)),
    step.elements.map(([bounds, title]) => box("key", bounds, 0, title)),
    step.answers.map((answer, index) =>
      svg(
        "g",
        { class: stageClass(index) },
        answer.elements.map(([bounds, title]) => box("path", bounds, 2 * radius, title)),
        svg("polyline", { class: "path", points: answer.points }),
        answer.points.map(circle("point", radius * (0.6 + 0.2 * (stages.length - index)))),
      ),
    ),
  );
}

function card(step) {
  const answers = step.answers.map(({ verdict, reply }, index) =>
    html(
      "small",
      { class: `reply dot ${stageClass(index)}` },
      `${stages[index]}: `,
      html("span", { class: verdict }, verdict),
      " ",
      html("code", {}, reply),
    ),
  );
  const [width, height] = step.size;
  const asked = html("b", { class: "asked", title: step.id ?? "" }, step.instruction);
  const kind = width > 800 && width > height ? "wide" : "";
  return html("figure", { class: kind }, drawing(step), html("figcaption", {}, asked, answers));
}

function showMore() {
  cards.append(...matching.slice(cards.children.length, cards.children.length + PAGE).map(card));
  more.hidden = cards.children.length === matching.length;
  count.textContent = `${cards.children.length} of ${matching.length} steps`;
}

function applyFilters() {
  const chosen = [...filters.querySelectorAll("select")].filter((each) => each.selectedIndex);
  const words = filters.querySelector("input").value.toLowerCase();
  matching = steps.filter(
    (step) =>
      chosen.every(({ name, value }) => step.facets[name] === value) &&
      `${step.id ?? ""} ${step.instruction}`.toLowerCase().includes(words),
  );
  cards.replaceChildren();
  showMore();
}

const facets = new Map(["outcome", "change", "action"].map((name) => [name, new Map()]));
for (const step of steps) {
  for (const [name, value] of Object.entries(step.facets)) {
    const counts = facets.get(name) ?? facets.set(name, new Map()).get(name);
    counts.set(value, (counts.get(value) ?? 0) + 1);
  }
}
for (const [name, counts] of facets) {
  const divides = counts.size && !new Set(counts.values()).has(steps.length);
  if (!divides || counts.size > MOST_CHOICES) continue;
  const options = [...counts].sort().map(([value, n]) => html("option", { value }, `${value} (${n})`));
  const select = html("select", { name }, html("option", {}, "all"), options);
  filters.append(html("label", {}, `${name.replace(/^tag /, "")} `, select));
}
filters.addEventListener("input", applyFilters);
more.addEventListener("click", showMore);
applyFilters();
