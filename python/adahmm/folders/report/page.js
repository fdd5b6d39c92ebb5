// The report's timelines. The template puts timeline.js in front of this.
/* global Timeline, lanesOf, unpack */
const data = JSON.parse(document.getElementById("data").textContent);
const figures = [...document.querySelectorAll("figure")];
const colours = new Map(data.colours);
const MOST_PRINTED = 200;

function makeTimeline(figure) {
  const recording = data.recordings[figures.indexOf(figure)];
  const canvas = figure.appendChild(document.createElement("canvas"));
  const label = Object.assign(document.createElement("label"), { className: "quiet" });
  const slider = Object.assign(document.createElement("input"), { type: "range", max: 1 });
  Object.assign(slider, { step: 0.001, value: 0 });
  label.append("Zoom ", slider);
  figure.firstElementChild.append(label);

  const timeline = new Timeline(canvas, { signalHeight: 96, dragsView: true });
  const [given, found] = [recording.given, recording.found].map(unpack);
  const classes = data.overlap ? [...colours.keys()] : null;
  timeline.open(recording.seconds, 20 / recording.found.rate);
  timeline.lanes = lanesOf(given, found, classes).filter((lane) => lane.events.length);
  Object.assign(timeline, { colours, background: data.background });
  timeline.missing = unpack(recording.missing);
  timeline.setPicture(recording.picture);
  const range = Math.max(timeline.seconds / timeline.shortest, 2);
  timeline.onView = () =>
    slider.value = Math.log(timeline.seconds / timeline.span) / Math.log(range);
  slider.oninput = () => timeline.zoom(timeline.span / timeline.seconds * range ** slider.value);
  timeline.draw();
  return timeline;
}

// A timeline is made when it first comes into view, so that thousands of them open quickly.
const timelineOf = (figure) => figure.timeline ??= makeTimeline(figure);
const observer = new IntersectionObserver((entries) => {
  for (const entry of entries) if (entry.isIntersecting) timelineOf(entry.target);
}, { rootMargin: "600px" });
for (const figure of figures) observer.observe(figure);
addEventListener("beforeprint", () => figures.slice(0, MOST_PRINTED).forEach(timelineOf));
for (const link of document.querySelectorAll("a[data-start]")) {
  link.addEventListener("click", () => {
    const timeline = timelineOf(document.querySelector(link.hash));
    timeline.highlight = { start: Number(link.dataset.start), end: Number(link.dataset.end) };
    timeline.show(timeline.highlight);
  });
}
