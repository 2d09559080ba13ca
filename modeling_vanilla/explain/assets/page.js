// Draws the page again when the reader makes a choice, and holds it still meanwhile.

const FIGURES = { ...overview, ...walk, ...questions };
const LEAST_WIDTH = 240; // a hidden frame has no width at all
const drawn = {}; // the choices, and the width, that the page was last drawn with

/**
 * Figures change height, and the view must not move. `pressed` is the id of the control that must stay under the
 * pointer. The bar stays by itself while it sticks, and then it is what the reader is looking at that must stay.
 */
function choose(change, pressed) {
  const isSticking = !pressed && Math.abs(byId("controls").getBoundingClientRect().top) < 1;
  const anchor = pressed ?? (isSticking ? blockInView().id : "controls");
  const topOfAnchor = () => byId(anchor)?.getBoundingClientRect().top;
  const [top, focused] = [topOfAnchor(), document.activeElement.id];
  document.body.style.minHeight = `${document.body.offsetHeight}px`; // or a shorter page would pull the view up

  updateState(change);
  writeAddress();
  draw();

  if (focused) byId(focused)?.focus({ preventScroll: true });
  const least = isSticking ? document.querySelector("main").offsetTop : 0;
  const scroll = Math.max(least, scrollY + (topOfAnchor() ?? top) - top);
  document.body.style.minHeight = `${scroll + innerHeight}px`;
  scrollTo(scrollX, scroll);
}

function blockInView() {
  const blocks = [...document.querySelectorAll("main > section, #walk > li, article")];
  return blocks.findLast((block) => block.getBoundingClientRect().top < innerHeight / 2) ?? blocks[0];
}

function draw() {
  document.documentElement.style.colorScheme = state.theme ?? "";
  const form = document.querySelector("form");
  if (form) form.action = form.getAttribute("action").split("#")[0] + fragment(["language", "theme"]);
  if (drawn.language !== language()) {
    document.documentElement.lang = language();
    for (const node of document.querySelectorAll("[data-text]")) {
      node.replaceChildren(...formula(text(node.dataset.text)));
    }
    drawControls();
  }
  if (drawn.language !== language() || drawn.units !== state.units) drawThumbnails();
  Object.assign(drawn, { language: language(), units: state.units, width: innerWidth });

  const choice = chosen();
  showChoiceInControls(choice);
  const widths = Object.keys(FIGURES).map((id) => Math.max(byId(id).clientWidth, LEAST_WIDTH));
  Object.entries(FIGURES).forEach(([id, figure], i) => {
    const opened = [...byId(id).querySelectorAll("details[open]")].map((node) => node.dataset.name);
    fill(id, figure(choice, widths[i]));
    for (const node of byId(id).querySelectorAll("details")) node.open = opened.includes(node.dataset.name);
  });
}

addEventListener("hashchange", () => choose(choicesInAddress()));
addEventListener("resize", () => drawn.width !== innerWidth && choose({}));
updateState(choicesInAddress());
writeAddress();
draw();
