// Makes the "Save as SVG" buttons work. Without scripts they stay hidden, and nothing else is lost.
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

for (const figure of document.querySelectorAll("figure")) {
  const plot = figure.querySelector("svg");
  const button = figure.querySelector("button");
  if (plot && button) {
    button.hidden = false;
    button.addEventListener("click", () => savePlot(plot, figure.dataset.name ?? "plot"));
  }
}
