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
  };
}

window.addEventListener("load", () => {
  const view = /** @type {Window & typeof globalThis} */ (window.frames[0]);
  const page = view.document;
  const seen = {
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    requests: view.performance.getEntriesByType("resource").length,
    clipped: [...page.querySelectorAll("svg")].flatMap(clippedLabels),
    crowded: [...page.querySelectorAll("svg")].flatMap(crowdedLabels),
    saved: [...page.querySelectorAll("figure")].map((figure) => save(figure, view)),
  };
  document.body.textContent = JSON.stringify(seen);
});
