// Heat maps that always fit the width that they are given. Widths are in pixels.

const NUMBER_WIDTH = 33; // a narrower cell has no room for its number
const LABEL_WIDTH = 12; // of a column's label, which is turned on its side
const WIDEST_CELL = 48;

const ruler = document.createElement("canvas").getContext("2d");

function widthOf(labels) {
  ruler.font = `bold 12px ${getComputedStyle(document.body).fontFamily}`;
  return 12 + Math.max(...labels.map((label) => ruler.measureText(label).width));
}

/**
 * `labels` holds one or two columns of row labels, each { heading, labels }. A null in `rows` is masked.
 * Without room for numbers the cells become one picture. Without room for every column's label either, each row ends
 * with the name of its strongest column.
 */
function heatMap({ id, labels, columns, rows, width, scale = WEIGHT_SCALE, digits = 2, current, onRow }) {
  const widestLabel = Math.min(150, (0.44 * width) / Math.max(labels.length, 1.5));
  const labelWidths = labels.map((side) => Math.min(widestLabel, widthOf([side.heading ?? "", ...side.labels])));
  const room = width - sum(labelWidths) - 4;
  const hasNumbers = room >= NUMBER_WIDTH * columns.length;
  const namesStrongest = room < LABEL_WIDTH * columns.length;
  const strongestWidth = namesStrongest ? Math.min(0.2 * width, widthOf(columns)) : 0;
  const cellWidth = Math.min(WIDEST_CELL, (room - strongestWidth) / columns.length);
  const mapWidth = cellWidth * columns.length;

  const describe = (i, j) =>
    `${labels.at(-1).labels[i]}, ${columns[j]}: ${rows[i][j] === null ? text("masked") : fixed(rows[i][j], 3)}`;
  const numberCell = (i) => (number, j) =>
    number === null
      ? element("td", { class: "cell masked", title: describe(i, j) })
      : element("td", { class: "cell", title: describe(i, j), style: shade(number, scale) }, fixed(number, digits));
  const line = (numbers, i) =>
    element(
      "tr",
      { id: `${id}-row-${i}`, "aria-current": i === current, onclick: onRow && (() => onRow(i)) },
      labels.map((side) => element("th", { scope: "row", title: side.labels[i] }, element("bdi", {}, side.labels[i]))),
      hasNumbers ? numbers.map(numberCell(i)) : i === 0 && pictureCell(rows, scale, describe, onRow),
      namesStrongest && element("td", { class: "strongest" }, element("bdi", {}, columns[argmax(numbers)])),
    );

  const heading = element(
    "tr",
    {},
    labels.map((side) => element("td", { class: "heading" }, side.heading ?? "")),
    hasNumbers
      ? columns.map((label) => element("th", { scope: "col" }, element("bdi", { title: label }, label)))
      : element("td", {}, columnLabels(columns, cellWidth)),
    namesStrongest && element("td", { class: "heading strongest" }, text("strongest")),
  );
  const widths = [labelWidths, hasNumbers ? columns.map(() => cellWidth) : mapWidth, namesStrongest && strongestWidth];
  const classes = [
    hasNumbers ? "roomy" : "dense",
    widthOf(columns) > cellWidth + 8 && "turned",
    !!onRow && "clickable",
  ];
  return element(
    "table",
    { class: present(["heat", classes]).join(" "), style: `width: ${sum(present(widths))}px` },
    element(
      "colgroup",
      {},
      present(widths).map((each) => element("col", { style: `width: ${each}px` })),
    ),
    heading,
    rows.map(line),
  );
}

function pictureCell(rows, scale, describe, onRow) {
  const canvas = picture(rows, scale);
  const cellUnder = ({ offsetX, offsetY }) => [
    clamp(Math.floor((offsetY / canvas.clientHeight) * canvas.height), 0, canvas.height - 1),
    clamp(Math.floor((offsetX / canvas.clientWidth) * canvas.width), 0, canvas.width - 1),
  ];
  canvas.onpointermove = (event) => (canvas.title = describe(...cellUnder(event)));
  canvas.onclick = (event) => {
    event.stopPropagation(); // the picture lies in the first row
    onRow?.(cellUnder(event)[0]);
  };
  return element("td", { class: "picture", rowspan: rows.length }, canvas);
}

/** As many labels as fit, each above its own column. */
function columnLabels(columns, cellWidth) {
  const every = Math.ceil(LABEL_WIDTH / cellWidth);
  const label = (name, j) =>
    j % every === 0 && element("bdi", { title: name, style: `left: ${(j + 0.5) * cellWidth}px` }, name);
  return element("div", { class: "column-labels", style: `height: ${widthOf(columns)}px` }, columns.map(label));
}

/** Two columns of words, joined by lines as strong as `weights[right][left]`. A side is { id, labels, current, onPick }. */
function threads(left, right, weights) {
  const height = Math.max(left.labels.length, right.labels.length);
  const middle = (i, side) => ((i + 0.5) * height) / side.labels.length;
  const thread = (i) => (weight, j) => {
    const [from, to] = [middle(j, left), middle(i, right)];
    const d = `M0 ${from} C.5 ${from} .5 ${to} 1 ${to}`;
    const isChosen = j === left.current || i === right.current;
    return weight > 0.03 && element("path", { d, style: `--share: ${weight}`, "aria-current": isChosen });
  };
  const word = (side) => (label, i) =>
    element("bdi", { id: `${side.id}-${i}`, "aria-current": i === side.current, onclick: () => side.onPick(i) }, label);
  const column = (side) => element("div", {}, side.labels.map(word(side)));
  const paths = weights.map((row, i) => row.map(thread(i)));
  const drawing = element("svg", { viewBox: `0 0 1 ${height}`, preserveAspectRatio: "none" }, paths);
  const style = `height: ${height * (height > 14 ? 1.25 : 2.2)}rem`;
  return element("div", { class: "threads", style, "aria-hidden": true }, column(left), drawing, column(right));
}
