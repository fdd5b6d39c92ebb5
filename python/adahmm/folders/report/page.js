// The page is whole without this: it adds the zoom, the time axes, and names on the events.
const frameRate = Number(document.body.dataset.frameRate);
const FEWEST_FRAMES_IN_VIEW = 40, LARGEST_ZOOM = 5000, PIXELS_A_TICK = 90, PIXELS_A_LETTER = 7;
const TICK_SECONDS = [
  1e-4, 2e-4, 5e-4, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30,
  60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400, 604800, 3153600, 31536000,
];

function clock(seconds, step) {
  const rounded = (value) => Number(value.toFixed(4));
  if (seconds < 60 && step < 30) return `${rounded(seconds)} s`;
  const two = (value) => (value < 10 ? "0" : "") + value;
  const minutes = Math.floor(seconds / 60), rest = two(rounded(seconds % 60));
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${two(minutes % 60)}:${rest}`;
}

class Timeline {
  constructor(figure) {
    this.frames = Number(figure.dataset.frames);
    this.largestZoom = Math.min(Math.max(this.frames / FEWEST_FRAMES_IN_VIEW, 2), LARGEST_ZOOM);
    for (const part of ["window", "strip", "captions", "mark"]) {
      this[part] = figure.querySelector(`.${part}`);
    }
    this.slider = figure.querySelector("input");
    this.slider.addEventListener("input", () => this.zoomAround(this.middle()));
    this.window.addEventListener("scroll", () => this.caption());
    new ResizeObserver(() => this.caption()).observe(this.window);
    this.events = [...figure.querySelectorAll("path.event")].flatMap((path) =>
      [...path.getAttribute("d").matchAll(/M(\d+) 0H(\d+)/g)].map(([, start, stop]) => (
        { start: Number(start), stop: Number(stop), name: path.textContent, lane: path.parentNode }
      )));
  }

  middle() {
    return (this.window.scrollLeft + this.window.clientWidth / 2) / this.strip.offsetWidth;
  }

  zoomAround(share) {
    this.strip.style.width = `${100 * this.largestZoom ** this.slider.value}%`;
    this.window.scrollLeft = share * this.strip.offsetWidth - this.window.clientWidth / 2;
    this.caption();
  }

  show(start, stop) {
    const zoom = this.frames / (stop - start) / 10;
    this.slider.value = Math.log(zoom) / Math.log(this.largestZoom);
    this.mark.hidden = false;
    this.mark.style.left = `${100 * start / this.frames}%`;
    this.mark.style.width = `${100 * (stop - start) / this.frames}%`;
    this.zoomAround((start + stop) / 2 / this.frames);
  }

  // Only what is in view gets an element. Every size is read before the page is changed.
  caption() {
    const scale = this.strip.offsetWidth / this.frames, stripTop = this.strip.getBoundingClientRect().top;
    const first = this.window.scrollLeft / scale, last = first + this.window.clientWidth / scale;
    const captions = [];
    const add = (className, textContent, frame, top = "") => {
      const span = Object.assign(document.createElement("span"), { className, textContent });
      Object.assign(span.style, { left: `${frame * scale}px`, top });
      captions.push(span);
    };
    const step = TICK_SECONDS.find((seconds) => seconds * frameRate * scale >= PIXELS_A_TICK);
    for (let n = Math.ceil(first / frameRate / step); n * step * frameRate < last; n++) {
      add("tick", clock(n * step, step), n * step * frameRate);
    }
    for (const { start, stop, name, lane } of this.events) {
      const from = Math.max(start, first), to = Math.min(stop, last);
      if ((to - from) * scale > PIXELS_A_LETTER * (name.length + 1)) {
        add("name", name, (from + to) / 2, `${lane.getBoundingClientRect().top - stripTop}px`);
      }
    }
    this.captions.replaceChildren(...captions);
  }
}

// A timeline is set up when it first comes into view, so that a thousand of them open quickly.
const timelines = new Map();
function timelineOf(figure) {
  if (!timelines.has(figure)) timelines.set(figure, new Timeline(figure));
  return timelines.get(figure);
}
const observer = new IntersectionObserver((entries) => {
  for (const entry of entries) if (entry.isIntersecting) timelineOf(entry.target);
});
for (const figure of document.querySelectorAll("figure")) observer.observe(figure);
for (const link of document.querySelectorAll("a[data-start]")) {
  const { start, stop } = link.dataset;
  link.addEventListener("click", () => {
    timelineOf(document.querySelector(link.hash)).show(Number(start), Number(stop));
  });
}
