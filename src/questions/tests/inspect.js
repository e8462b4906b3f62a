// Looks at the report in the page's frame as a reader would, and leaves what it saw as JSON.
"use strict";

/**
 * The labels of a plot that reach beyond its edge.
 * @param {SVGSVGElement} plot
 */
function clippedLabels(plot) {
  const edge = plot.getBoundingClientRect();
  const clipped = [...plot.querySelectorAll("text")].filter((label) => {
    const { left, right, top, bottom } = label.getBoundingClientRect();
    return left < edge.left || right > edge.right || top < edge.top || bottom > edge.bottom;
  });
  return clipped.map((label) => label.textContent);
}

/**
 * The labels of a plot that run into a later one, by more than the blank edge of a line of text.
 * @param {SVGSVGElement} plot
 */
function crowdedLabels(plot) {
  const labels = [...plot.querySelectorAll("text")];
  const boxes = labels.map((label) => label.getBoundingClientRect());
  const crowded = labels.filter((_, nth) => {
    const { left, right, top, bottom } = /** @type {DOMRect} */ (boxes[nth]);
    return boxes.slice(nth + 1).some((other) => {
      const across = Math.min(right, other.right) - Math.max(left, other.left);
      return across > 1 && Math.min(bottom, other.bottom) - Math.max(top, other.top) > 3;
    });
  });
  return crowded.map((label) => label.textContent);
}

/**
 * Whether a touch beside every shape of a figure still shows a value.
 * @param {HTMLElement} figure
 * @param {Window & typeof globalThis} view
 */
function touch(figure, view) {
  figure.querySelector("svg")?.dispatchEvent(new view.MouseEvent("click"));
  return Boolean(figure.querySelector("output")?.value);
}

/**
 * From 0 for black to 1 for white.
 * @param {string} colour
 */
function lightness(colour) {
  const [red = 0, green = 0, blue = 0] = (colour.match(/[\d.]+/g) ?? []).map(Number);
  return (0.2 * red + 0.7 * green + 0.1 * blue) / 255;
}

/**
 * The text that hardly stands out from the page. A heat map's figures lie on their cells instead.
 * @param {Window & typeof globalThis} view
 * @param {number} paper
 */
function faintText(view, paper) {
  const all = view.document.querySelectorAll("main :is(p, td > a, td, small, .tag), text:not([fill])");
  const faint = [...all].filter((element) => {
    const style = view.getComputedStyle(element);
    return Math.abs(lightness(element.closest("svg") ? style.fill : style.color) - paper) < 0.4;
  });
  return faint.map((element) => element.textContent);
}

/**
 * The size in pixels at which a plot's label shows.
 * @param {SVGTextElement} label
 * @param {Window} view
 */
function shownSize(label, view) {
  const scale = label.ownerSVGElement?.getScreenCTM()?.a ?? 0;
  return scale * parseFloat(view.getComputedStyle(label).fontSize);
}

/**
 * Presses a figure's button, and describes the file that it offers.
 * @param {HTMLElement} figure
 * @param {Window & typeof globalThis} view
 */
function save(figure, view) {
  const offer = { name: "", text: "" };
  view.HTMLAnchorElement.prototype.click = function () {
    offer.name = this.download;
    offer.text = decodeURIComponent(this.href.slice(this.href.indexOf(",") + 1));
  };
  const button = figure.querySelector("button");
  if (button?.checkVisibility()) {
    button.click();
  }
  const file = new DOMParser().parseFromString(offer.text, "image/svg+xml");
  return {
    name: offer.name,
    valid: file.documentElement instanceof SVGSVGElement && !file.querySelector("parsererror"),
    marked: offer.text.includes("SIMULATED"),
    hovers: file.querySelectorAll("title").length,
    links: file.querySelectorAll("[href]").length,
    touched: touch(figure, view),
  };
}

window.addEventListener("load", () => {
  const view = /** @type {Window & typeof globalThis} */ (window.frames[0]);
  const page = view.document;
  page.querySelectorAll("details").forEach((details) => (details.open = true));
  const paper = lightness(view.getComputedStyle(page.body).backgroundColor);
  const width = page.documentElement.clientWidth;
  const cells = [...page.querySelectorAll("td")];
  const seen = {
    isDark: paper < 0.5,
    faint: faintText(view, paper),
    hiddenCells: cells.filter((cell) => cell.getBoundingClientRect().right > width).length,
    smallestLabel: Math.min(...[...page.querySelectorAll("text")].map((own) => shownSize(own, view))),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    requests: view.performance.getEntriesByType("resource").length,
    clipped: [...page.querySelectorAll("svg")].flatMap(clippedLabels),
    crowded: [...page.querySelectorAll("svg")].flatMap(crowdedLabels),
    saved: [...page.querySelectorAll("figure")].map((figure) => save(figure, view)),
  };
  document.body.textContent = JSON.stringify(seen);
});
