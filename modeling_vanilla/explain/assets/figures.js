// Small figures that know nothing of the model. Strings always enter the page as text, never as markup.

const PREVIEW = 4; // numbers written beside a vector's strip
const MOST_COLUMNS_WITH_NUMBERS = 14;

function element(tag, attributes = {}, ...children) {
  const isSvg = tag === "svg" || tag === "path";
  const node = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter((child) => child !== false));
  return node;
}

function fixed(number, digits = 2) {
  if (number === -Infinity) return "−∞";
  return (+number.toFixed(digits)).toFixed(digits).replace("-", "−"); // rounding first avoids "−0.00"
}

/** Lowers the Q of W_Q and the k of d_k. Not for the reader's own words. */
const formula = (words) => words.split(/_(\w)/).map((piece, i) => (i % 2 ? element("sub", {}, piece) : piece));
const note = (words) => element("p", { class: "note" }, words);
const captioned = (caption, ...figures) => element("figure", {}, element("figcaption", {}, caption), ...figures);
const scrolling = (content) => element("div", { class: "scrolling" }, content);

/** Blue for positive and orange for negative. It is see-through, so that it suits a light or a dark page. */
function colour(share) {
  return [...(share < 0 ? [240, 125, 30] : [40, 120, 240]), Math.min(1, Math.abs(share))];
}

function shade(share) {
  return `background: rgba(${colour(0.85 * share)})`; // text on it must stay readable
}

/** One pixel for each number; null is a masked one. */
function picture(rows, scale = 1) {
  const canvas = element("canvas", { width: rows[0].length, height: rows.length, "aria-hidden": true });
  const image = new ImageData(canvas.width, canvas.height);
  rows.flat().forEach((number, i) => {
    const [red, green, blue, opacity] = number === null ? [128, 128, 128, 0.25] : colour(number / scale);
    image.data.set([red, green, blue, 255 * opacity], 4 * i);
  });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** A vector as a strip of colours. It opens to show its numbers. */
function vector(name, label, numbers, { scale = largestMagnitude(numbers), length = numbers.length } = {}) {
  const written = numbers.map((number) => fixed(number));
  const preview = written.slice(0, PREVIEW).map((number) => element("span", {}, number));
  const summary = element(
    "summary",
    {},
    element("span", { class: "label" }, label),
    picture([numbers], scale),
    element("span", { class: "preview" }, preview, length > PREVIEW && "…"),
  );
  return element(
    "details",
    { class: "vector", "data-name": name },
    summary,
    element(
      "div",
      { class: "numbers" },
      written.map((number) => element("span", {}, number)),
    ),
    length > numbers.length && note(text("first_numbers", { shown: numbers.length, length })),
  );
}

/** Vectors that are added or compared share one colour scale. Each is [name, label, numbers]. */
function vectors(list, length) {
  const scale = largestMagnitude(list.flatMap(([, , numbers]) => numbers));
  return list.map(([name, label, numbers]) => vector(name, label, numbers, { scale, length }));
}

/** A column for each key. A row is { name, label, numbers }, and has `bars` if its numbers are weights. */
function keyTable(keys, rows) {
  const scale = largestMagnitude(rows.flatMap((row) => (row.bars ? [] : row.numbers.filter(Number.isFinite))));
  const cell = (number, bars) => {
    if (bars) return element("td", { class: "bar", style: `--share: ${number}` }, fixed(number, 3));
    return element(
      "td",
      number === -Infinity ? { class: "masked" } : { style: shade((0.7 * number) / scale) },
      fixed(number),
    );
  };
  const line = ({ name, label, numbers, bars }) =>
    element(
      "tr",
      { "data-name": name },
      element("th", { scope: "row" }, label),
      numbers.map((n) => cell(n, bars)),
    );
  const heading = element(
    "tr",
    {},
    element("td"),
    keys.map((key) => element("th", { scope: "col" }, key)),
  );
  return scrolling(element("table", { class: "keys" }, heading, rows.map(line)));
}

/** Weights spread over many keys would all be pale, so the largest then gets the full colour. */
const weightScale = (rows) => (rows[0].length > MOST_COLUMNS_WITH_NUMBERS ? largestMagnitude(rows.flat()) : 1);

function scrollToMiddle(scroller, node) {
  const [inner, outer] = [node.getBoundingClientRect(), scroller.getBoundingClientRect()];
  scroller.scrollLeft += inner.left + inner.width / 2 - (outer.left + outer.width / 2);
}

/** A labelled matrix. With `onRow`, clicking a row calls it. `visible` counts each row's unmasked columns. */
function heatMap(
  rowLabels,
  columnLabels,
  rows,
  { scale = weightScale(rows), digits = 2, current, onRow, visible } = {},
) {
  const roomy = columnLabels.length <= MOST_COLUMNS_WITH_NUMBERS;
  const line = (numbers, i) => {
    const cells = numbers.map((number, j) => {
      if (visible && j >= visible[i]) return element("td", { class: "masked", title: text("masked") });
      const title = `${rowLabels[i]}, ${columnLabels[j]}: ${fixed(number, 3)}`;
      const attributes = { title, style: shade(number / scale), class: Math.abs(number) < 0.05 * scale ? "faint" : "" };
      return element("td", attributes, roomy && fixed(number, digits));
    });
    const row = element("tr", { "aria-current": i === current }, element("th", { scope: "row" }, rowLabels[i]), cells);
    if (onRow) row.addEventListener("click", () => onRow(i));
    return row;
  };
  const upright = roomy && columnLabels.every((label) => label.length <= 5);
  const labels = columnLabels.map((label) => element("th", { scope: "col" }, element("span", {}, label)));
  const classes = ["heat", roomy ? "roomy" : "dense", upright ? "" : "turned", onRow ? "clickable" : ""].join(" ");
  return scrolling(element("table", { class: classes }, element("tr", {}, element("td"), labels), rows.map(line)));
}

/** Two columns of words, joined by lines as strong as `weights[right][left]`. */
function threads(left, right, weights) {
  const height = Math.max(left.length, right.length);
  const middle = (i, count) => ((i + 0.5) * height) / count;
  const thread = (weight, from, to) =>
    weight > 0.03 && element("path", { d: `M0 ${from} C.5 ${from} .5 ${to} 1 ${to}`, style: `--share: ${weight}` });
  const paths = weights.flatMap((row, i) =>
    row.map((w, j) => thread(w, middle(j, left.length), middle(i, right.length))),
  );
  const column = (labels) =>
    element(
      "div",
      {},
      labels.map((label) => element("bdi", {}, label)),
    );
  const drawing = element("svg", { viewBox: `0 0 1 ${height}`, preserveAspectRatio: "none" }, paths);
  const style = `height: ${height * (height > MOST_COLUMNS_WITH_NUMBERS ? 1.25 : 2.4)}rem`;
  return element("div", { class: "threads", style, "aria-hidden": true }, column(left), drawing, column(right));
}
