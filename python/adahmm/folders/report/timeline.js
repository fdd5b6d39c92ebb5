// One recording on a canvas: lanes of events over its signal. Times are in seconds.
// The report and the labelling page both draw with this.

const GUTTER = 104, RULER = 20, OVERVIEW = 16, GAP = 2;
const PIXELS_A_TICK = 90, PIXELS_A_ROW = 11;
const INK = "#1d2329", QUIET_INK = "#5f6b76", ACCENT = "#1463a0";
// deno-fmt-ignore
const TICKS = [
  1e-4, 2e-4, 5e-4, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30,
  60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400, 604800, 3153600, 31536000,
];

export const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

/** A time as a player shows it, to the nearest `step`. */
export function clock(seconds, step) {
  const decimals = clamp(Math.ceil(-Math.log10(step) - 1e-9), 0, 4);
  const rounded = Number(seconds.toFixed(decimals));
  if (rounded < 60 && step < 30) return `${rounded.toFixed(decimals)} s`;
  const two = (value, places = 0) => (value < 10 ? "0" : "") + value.toFixed(places);
  const minutes = Math.floor(rounded / 60), rest = two(rounded % 60, decimals);
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${two(minutes % 60)}:${rest}`;
}

/** The events that timeline.py has packed. */
export function unpack({ rate, labels, numbers }) {
  const events = [];
  for (let i = 0, first = 0; i < numbers.length; i += 4) {
    first += numbers[i];
    const [start, end] = [first / rate, (first + numbers[i + 1]) / rate];
    events.push({ start, end, label: labels[numbers[i + 2]], confidence: numbers[i + 3] / 100 });
  }
  return events;
}

/** The user's events above the found ones. `classes` that may overlap have such a pair each. */
export function lanesOf(given, found, classes) {
  if (!classes) {
    return [
      { title: "your labels", events: given, height: 26 },
      { title: "found", events: found, height: 26, isFound: true },
    ];
  }
  const [own, others] = [given, found].map((events) => Map.groupBy(events, (e) => e.label));
  return classes.flatMap((label) => [
    { title: label, label, events: own.get(label) ?? [], height: 18 },
    { title: label, label, events: others.get(label) ?? [], height: 14, isFound: true },
  ]);
}

export class Timeline {
  lanes = [];
  missing = [];
  complete = [];
  colours = new Map();
  background = null;
  highlight = null;
  cursor = null;
  isDragged = false;
  onView = () => {};
  #pictures = [];
  #isDue = false;

  /** With `dragsView`, any drag pans and the wheel is left to the page, unless Ctrl is held. */
  constructor(canvas, { signalHeight, dragsView = false }) {
    Object.assign(this, { canvas, signalHeight, pen: canvas.getContext("2d") });
    this.open(1, 1);
    new ResizeObserver(() => this.setView(this.start, this.span)).observe(canvas);
    canvas.addEventListener("wheel", (event) => this.#wheel(event, dragsView), { passive: false });
    canvas.addEventListener("pointerdown", (event) => this.#pan(event, dragsView));
  }

  open(seconds, shortest) {
    Object.assign(this, { seconds, shortest, start: 0, span: seconds });
    this.#pictures = [];
  }

  /** Level 0 is of the whole recording. A finer one is drawn over it. */
  async setPicture(picture, level = 0) {
    const pictures = this.#pictures, ready = { ...picture, path: new Path2D(picture.lines) };
    if (picture.image) {
      ready.bitmap = Object.assign(new Image(), { src: picture.image });
      await ready.bitmap.decode();
    }
    pictures[level] = ready;
    this.redraw();
  }

  get end() {
    return this.start + this.span;
  }

  get width() {
    return Math.max(1, this.canvas.clientWidth - GUTTER);
  }

  get signalTop() {
    return this.lanes.reduce((top, lane) => top + lane.height + GAP, 0);
  }

  /** All but the signal. */
  get frameHeight() {
    return this.signalTop + RULER + OVERVIEW;
  }

  xOf(time) {
    return GUTTER + (time - this.start) / this.span * this.width;
  }

  topOf(lane) {
    const above = this.lanes.slice(0, this.lanes.indexOf(lane));
    return above.reduce((top, each) => top + each.height + GAP, 0);
  }

  /** What lies under the pointer. */
  locate({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    const x = clientX - box.left, y = clientY - box.top, share = (x - GUTTER) / this.width;
    return {
      x,
      share,
      time: clamp(this.start + share * this.span, 0, this.seconds),
      lane: this.lanes.find((lane) => y < this.topOf(lane) + lane.height + GAP),
      isBelow: y > this.signalTop + this.signalHeight,
      isOnOverview: y > this.signalTop + this.signalHeight + RULER,
    };
  }

  setView(start, span) {
    this.span = Math.min(Math.max(span, this.shortest), this.seconds);
    this.start = clamp(start, 0, this.seconds - this.span);
    this.onView();
    this.redraw();
  }

  zoom(factor, time = this.start + this.span / 2) {
    const span = Math.min(Math.max(this.span / factor, this.shortest), this.seconds);
    this.setView(time - (time - this.start) * span / this.span, span);
  }

  /** Centres a stretch, with enough around it to judge it by. */
  show({ start, end }) {
    const span = Math.max(8 * (end - start), 4 * this.shortest);
    this.setView((start + end - span) / 2, span);
  }

  redraw() {
    if (!this.#isDue) requestAnimationFrame(() => this.draw());
    this.#isDue = true;
  }

  draw() {
    const { canvas, pen } = this, height = this.frameHeight + this.signalHeight;
    this.#isDue = false;
    canvas.style.height = `${height}px`;
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
    this.#drawTitles();
    pen.beginPath();
    pen.rect(GUTTER, 0, this.width, height);
    pen.clip();
    const bottom = this.signalTop + this.signalHeight;
    this.#pictures.forEach((picture) => this.#drawPicture(picture));
    for (const gap of this.missing) this.#drawGap(gap);
    for (const lane of this.lanes) this.#drawLane(lane);
    for (const stretch of this.complete) this.#fill("#2e8b57", stretch, this.signalTop, 4);
    if (this.highlight) this.#drawHighlight(bottom);
    if (this.cursor !== null) this.#fill("#d62728", { start: this.cursor }, 0, bottom + RULER);
    this.#drawRuler(bottom);
    this.#drawOverview(bottom + RULER);
  }

  /** The pixels of a stretch, cut to the view and at least one wide; or null. */
  #extent({ start, end = start }) {
    if (end < this.start || start > this.end) return null;
    const left = Math.max(this.xOf(start), GUTTER - 4);
    return [left, Math.max(Math.min(this.xOf(end), GUTTER + this.width + 4) - left, 1)];
  }

  #fill(colour, stretch, top, height, alpha = 1) {
    const extent = this.#extent(stretch);
    if (!extent) return;
    Object.assign(this.pen, { fillStyle: colour, globalAlpha: alpha });
    this.pen.fillRect(extent[0], top, extent[1], height);
    this.pen.globalAlpha = 1;
  }

  #text(text, x, y, textAlign, fillStyle) {
    Object.assign(this.pen, { textAlign, fillStyle }).fillText(text, x, y);
  }

  #drawTitles() {
    const write = (text, y, colour) => {
      const letters = [...text.slice(0, 40)];
      while (this.pen.measureText(letters.join("")).width > GUTTER - 8) letters.splice(-2, 2, "…");
      this.#text(letters.join(""), GUTTER - 6, y, "right", colour);
    };
    this.lanes.forEach((lane, i) => {
      const isPaired = lane.title === this.lanes[i - 1]?.title;
      if (!isPaired) write(lane.title, this.topOf(lane) + lane.height / 2, INK);
    });
    const axis = this.#pictures.at(-1)?.axis ?? [];
    const step = Math.ceil(axis.length * PIXELS_A_ROW / this.signalHeight);
    axis.forEach(([percent, text], i) => {
      if (i % step === 0) {
        write(text, this.signalTop + this.signalHeight * percent / 100, QUIET_INK);
      }
    });
  }

  #drawPicture(picture) {
    const { pen, signalTop, signalHeight } = this, { start, end, rate, bitmap } = picture;
    const [from, to] = [Math.max(start, this.start), Math.min(end, this.end)];
    if (from >= to) return;
    this.#fill("#fff", picture, signalTop, signalHeight);
    if (bitmap) {
      const scale = bitmap.width / (end - start);
      const part = [(from - start) * scale, 0, (to - from) * scale, bitmap.height];
      pen.imageSmoothingEnabled = picture.caption === "spectrogram" || part[2] > this.width;
      const left = this.xOf(from);
      pen.drawImage(bitmap, ...part, left, signalTop, this.xOf(to) - left, signalHeight);
    } else {
      const path = new Path2D(), scale = this.width / this.span / rate;
      const place = new DOMMatrix([scale, 0, 0, signalHeight / 100, this.xOf(start), signalTop]);
      path.addPath(picture.path, place);
      Object.assign(pen, { strokeStyle: "#39424b", lineWidth: 0.8, lineJoin: "bevel" }).stroke(
        path,
      );
    }
  }

  #drawGap(gap) {
    const [left, width] = this.#extent(gap) ?? [0, 0];
    this.#fill("#fbeceb", gap, this.signalTop, this.signalHeight);
    if (width > 60) {
      this.#text("no data", left + width / 2, this.signalTop + 16, "center", QUIET_INK);
    }
  }

  // The user's events are solid. Found ones are outlines, filled as high as their confidence.
  #drawLane(lane) {
    const { pen } = this, top = this.topOf(lane), { height } = lane;
    this.#fill(lane.isFound ? "#fff" : "#f4f6f8", this, top, height);
    for (const event of lane.events) {
      const extent = this.#extent(event), isQuiet = event.label === this.background;
      if (!extent) continue;
      const [left, width] = extent, isAbsent = event.kind === "not";
      const colour = isQuiet || isAbsent ? "#c9ced3" : this.colours.get(event.label) ?? "#888";
      if (lane.isFound) {
        const filled = height * event.confidence;
        this.#fill(colour, event, top + height - filled, filled, width < 4 ? 0.7 : 0.35);
        Object.assign(pen, { strokeStyle: colour, lineWidth: 1 });
        if (width >= 4) pen.strokeRect(left + 0.5, top + 0.5, width - 1, height - 1);
      } else if (event.start === event.end) {
        Object.assign(pen, { fillStyle: colour }).beginPath();
        pen.arc(left, top + height / 2, 5, 0, 2 * Math.PI);
        pen.fill();
        pen.fillRect(left - 1, top, 2, height);
      } else {
        pen.fillStyle = colour;
        pen.fillRect(left, top, width > 4 ? width - 1 : width, height);
      }
      if (width > 14 && (lane.label === undefined || isAbsent)) {
        const name = isAbsent ? "not here" : event.label;
        this.#drawName(name, left + width / 2, top + height / 2, width, lane.isFound || isAbsent);
      }
    }
  }

  #drawName(name, x, y, room, isBare) {
    const size = this.pen.measureText(name).width + 6;
    if (size > room) return;
    this.pen.fillStyle = "#fffd";
    if (!isBare) this.pen.fillRect(x - size / 2, y - 8, size, 16);
    this.#text(name, x, y + 1, "center", INK);
  }

  #drawHighlight(bottom) {
    const { highlight, pen } = this, extent = this.#extent(highlight);
    if (!extent) return;
    const lane = this.lanes.includes(highlight.lane) ? highlight.lane : null;
    const colour = (highlight.label !== this.background && this.colours.get(highlight.label)) ||
      ACCENT;
    this.#fill(colour, highlight, this.signalTop, this.signalHeight, 0.13);
    Object.assign(pen, { strokeStyle: colour, lineWidth: 1 });
    pen.strokeRect(extent[0], this.signalTop, extent[1], this.signalHeight);
    Object.assign(pen, { strokeStyle: INK, lineWidth: 2 });
    const top = lane ? this.topOf(lane) : 0, height = lane?.height ?? bottom;
    pen.strokeRect(extent[0], top + 1, extent[1], height - 2);
  }

  #drawRuler(top) {
    const step = TICKS.find((seconds) => seconds / this.span * this.width >= PIXELS_A_TICK) ??
      this.span;
    for (let n = Math.ceil(this.start / step); n * step < this.end; n++) {
      this.#fill(QUIET_INK, { start: n * step }, top, RULER - 6);
      this.#text(clock(n * step, step), this.xOf(n * step) + 4, top + 10, "left", QUIET_INK);
    }
  }

  // The whole recording, with a frame around what is in view.
  #drawOverview(top) {
    const { pen } = this, scale = this.width / this.seconds;
    const box = (
      start,
      end,
      least,
    ) => [GUTTER + start * scale, Math.max((end - start) * scale, least)];
    pen.fillStyle = "#f4f6f8";
    pen.fillRect(GUTTER, top, this.width, OVERVIEW);
    for (const { events, isFound } of this.lanes) {
      let drawnTo = -1;
      pen.globalAlpha = isFound ? 0.5 : 1;
      for (const { start, end, label, kind } of events) {
        const [left, width] = box(start, end, 1);
        if (label === this.background || kind === "not" || left + width < drawnTo + 0.5) continue;
        pen.fillStyle = this.colours.get(label) ?? "#888";
        pen.fillRect(left, top + (isFound ? OVERVIEW / 2 : 2), width, OVERVIEW / 2 - 2);
        drawnTo = left + width;
      }
    }
    const [left, width] = box(this.start, this.end, 4);
    Object.assign(pen, { globalAlpha: 1, strokeStyle: QUIET_INK, lineWidth: 1 });
    pen.strokeRect(left + 0.5, top + 0.5, width - 1, OVERVIEW - 1);
  }

  #wheel(event, needsCtrl) {
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const [x, y] = [event.deltaX * unit, event.deltaY * unit], { time, share } = this.locate(event);
    if (share < 0) return;
    if (event.shiftKey || Math.abs(x) > Math.abs(y)) {
      this.setView(this.start + (x || y) / this.width * this.span, this.span);
    } else if (event.ctrlKey || !needsCtrl) {
      this.zoom(Math.exp(-clamp(y * (event.ctrlKey ? 4 : 1), -150, 150) / 300), time);
    } else return;
    event.preventDefault();
  }

  #pan(down, anywhere) {
    const from = this.locate(down), { start } = this;
    if (!(anywhere || from.isBelow || down.button === 1) || from.share < 0) return;
    const move = (event) => {
      const { share } = this.locate(event);
      const dragged = start - (share - from.share) * this.span;
      this.setView(from.isOnOverview ? share * this.seconds - this.span / 2 : dragged, this.span);
    };
    move(down);
    this.track(down, move);
  }

  /** Follows the pointer until it is lifted. */
  track(down, onMove, onUp = () => {}) {
    const ended = new AbortController(), options = { signal: ended.signal };
    this.canvas.setPointerCapture(down.pointerId);
    this.canvas.addEventListener("pointermove", onMove, options);
    this.canvas.addEventListener("pointerup", onUp, options);
    this.canvas.addEventListener("lostpointercapture", () => ended.abort(), options);
  }
}
