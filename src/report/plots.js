// Saves plots, and shows the value at a touch. Without scripts the buttons stay hidden, and the
// values are in the table below each plot.
"use strict";

/**
 * Offers a plot as a file. Its links are dropped, since they are relative to the page.
 * @param {SVGSVGElement} plot
 * @param {string} name
 */
function savePlot(plot, name) {
  const copy = /** @type {SVGSVGElement} */ (plot.cloneNode(true));
  for (const link of copy.querySelectorAll("a")) {
    link.removeAttribute("href");
  }
  const download = document.createElement("a");
  const text = new XMLSerializer().serializeToString(copy);
  download.href = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(text)}`;
  download.download = `${name}.svg`;
  download.click();
}

/**
 * The hover text of the shape that was touched, or of the nearest, as a finger misses a marker.
 * @param {SVGSVGElement} plot
 * @param {MouseEvent} touch
 */
function valueAt(plot, touch) {
  /** @param {Element} title */
  const distance = (title) => {
    const shape = /** @type {Element} */ (title.parentElement);
    if (shape.contains(/** @type {Node} */ (touch.target))) {
      return 0;
    }
    const { x, y, width, height } = shape.getBoundingClientRect();
    return Math.hypot(x + width / 2 - touch.clientX, y + height / 2 - touch.clientY);
  };
  const titles = [...plot.querySelectorAll("title")];
  const distances = titles.map(distance);
  return titles[distances.indexOf(Math.min(...distances))]?.textContent ?? "";
}

for (const figure of document.querySelectorAll("figure")) {
  const plot = figure.querySelector("svg");
  const button = figure.querySelector("button");
  const output = figure.querySelector("output");
  if (plot && button && output) {
    plot.addEventListener("click", (touch) => (output.value = valueAt(plot, touch)));
    button.hidden = false;
    button.addEventListener("click", () => savePlot(plot, figure.dataset.name ?? "plot"));
  }
}
