// Small figures that know nothing of the model. Strings always enter the page as text, never as markup.

const PREVIEW = 3; // numbers written beside a vector's strip
const VECTOR_DIGITS = 3;

const byId = (id) => document.getElementById(id);
const present = (contents) => contents.flat(Infinity).filter((content) => content !== false);
const fill = (id, ...contents) => byId(id).replaceChildren(...present(contents));

function element(tag, attributes = {}, ...children) {
  const isSvg = tag === "svg" || tag === "path";
  const node = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

function fixed(number, digits = 2) {
  if (number === -Infinity) return "−∞";
  return (+number.toFixed(digits)).toFixed(digits).replace("-", "−"); // rounding first avoids "−0.00"
}

/** Lowers the Q of W_Q and the k of d_k. Not for the reader's own words. */
const formula = (words) => words.split(/_(\w)/).map((piece, i) => (i % 2 ? element("sub", {}, piece) : piece));
const note = (...words) => element("p", { class: "note" }, words);
const captioned = (caption, ...figures) => element("figure", {}, element("figcaption", {}, caption), ...figures);
const spans = (words) => words.map((word) => element("span", {}, word));

/** A colour scale turns a number into a strength from −1 to 1. Weights all share one, whose root shows small ones. */
const WEIGHT_SCALE = { strength: Math.sqrt, marks: [0, 0.05, 0.25, 0.5, 1] };

function signedScale(numbers) {
  const most = largestMagnitude(numbers);
  return { strength: (number) => number / most, marks: [-most, 0, most] };
}

/** Blue for positive and orange for negative. It is see-through, to suit either theme and any text on it. */
function colour(number, scale) {
  const strength = scale.strength(number);
  return strength < 0 ? [240, 125, 30, -0.85 * strength] : [40, 120, 240, 0.85 * strength];
}

const shade = (number, scale) => `background: rgba(${colour(number, scale)})`;

function legend(scale, name, hasMask = false) {
  const [least, most] = [scale.marks[0], scale.marks.at(-1)].map(scale.strength);
  const place = (mark) => `${(100 * (scale.strength(mark) - least)) / (most - least)}%`;
  const stops = scale.marks.map((mark) => `rgba(${colour(mark, scale)}) ${place(mark)}`);
  const label = (mark) =>
    element("span", { style: `left: ${place(mark)}` }, String(+mark.toPrecision(3)).replace("-", "−"));
  return element(
    "div",
    { class: "legend" },
    name,
    element(
      "span",
      { class: "ramp", style: `background: linear-gradient(to right, ${stops})` },
      scale.marks.map(label),
    ),
    hasMask && element("span", {}, element("span", { class: "masked" }), text("masked")),
  );
}

/** One pixel for each number; null is a masked one. */
function picture(rows, scale) {
  const canvas = element("canvas", { width: rows[0].length, height: rows.length, "aria-hidden": true });
  const image = new ImageData(canvas.width, canvas.height);
  let byte = 0;
  for (const row of rows) {
    for (const number of row) {
      const pixel = number === null ? [128, 128, 128, 0.25] : colour(number, scale);
      for (let i = 0; i < 4; i++) image.data[byte++] = i < 3 ? pixel[i] : 255 * pixel[i];
    }
  }
  canvas.getContext("2d", { willReadFrequently: true }).putImageData(image, 0, 0); // too many and small for a GPU
  return canvas;
}

/** A vector as a strip of colours, which opens to show its numbers. `length` counts those that were left out too. */
function strip({ name, label, numbers, length = numbers.length }, scale) {
  const written = numbers.map((number) => fixed(number, VECTOR_DIGITS));
  const summary = element(
    "summary",
    {},
    element("span", { class: "label" }, label),
    picture([numbers], scale),
    element("span", { class: "preview" }, spans(written.slice(0, PREVIEW)), length > PREVIEW && "…"),
  );
  return element(
    "details",
    { class: "vector", "data-name": name },
    summary,
    element("div", { class: "numbers" }, spans(written)),
    length > numbers.length && note(text("first_numbers", { shown: numbers.length, length })),
  );
}

/** The vectors among `contents` become strips with one colour scale, and its legend follows them. */
function strips(...contents) {
  const scale = signedScale(present(contents).flatMap((content) => content.numbers ?? []));
  return [present(contents).map((content) => (content.numbers ? strip(content, scale) : content)), legend(scale, "")];
}

/** A group of radio buttons is one stop for the Tab key, and the arrow keys move within it. */
function radio(group, value, name, onchange, ...contents) {
  const input = element("input", { type: "radio", name: group, id: `${group}-${value}`, "aria-label": name, onchange });
  return element("label", { title: name }, input, ...contents);
}

/** Running text in which each word has the colour of its weight. */
function shadedSentence(labels, weights) {
  const word = (weight, i) =>
    element(
      "span",
      weight === null ? { class: "masked" } : { style: shade(weight, WEIGHT_SCALE) },
      element("bdi", {}, labels[i]),
      element("small", {}, weight === null ? "–" : fixed(weight)),
    );
  return element("div", { class: "shaded" }, weights.map(word));
}
