// The tracked animals at the cursor.
import { getJson, state } from "./session.js";

const canvas = document.getElementById("skeletons"), pen = canvas.getContext("2d");
const FRAMES_A_PAGE = 500, MOST_PAGES = 20, MARGIN = 6;
const MAP = 0.45, ROOM = 1.3; // of the canvas, for the whole arena; and body lengths in the close view
const COLOURS = ["#1463a0", "#c8541a", "#2e8b57", "#8a4fb0"];
const pages = new Map();
const isSeen = ([x]) => x !== null;
let shownTime = 0;

/** The page that holds a frame, or undefined until it has come. */
function pageOf(frame) {
  const { name, rate } = state.recording, first = frame - frame % FRAMES_A_PAGE;
  const key = `${first} ${name}`;
  if (!pages.has(key)) {
    pages.set(key, undefined);
    if (pages.size > MOST_PAGES) pages.delete(pages.keys().next().value);
    getJson("skeletons", { start: first / rate, end: (first + FRAMES_A_PAGE) / rate }).then(
      (page) => {
        pages.set(key, page);
        drawSkeletons(shownTime);
      },
      () => pages.delete(key),
    );
  }
  return pages.get(key);
}

function line(points) {
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  pen.stroke();
}

export function drawSkeletons(time) {
  canvas.hidden = state.project.kind !== "pose";
  if (canvas.hidden) return;
  shownTime = time;
  const { seconds, rate } = state.recording, last = Math.round(seconds * rate) - 1;
  const frame = Math.min(Math.floor(time * rate), last), page = pageOf(frame);
  pageOf(Math.min(frame + FRAMES_A_PAGE / 2, last));
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  if (!page) return;
  pen.scale(devicePixelRatio, devicePixelRatio);
  const at = frame - page.first, [low, high] = page.bounds;
  const side = Math.min(width, height) * MAP, seen = page.frames[at].flat().filter(isSeen);
  paint(page, at, fitting(low, high, [width - side, 0], [side, side]), 1);
  Object.assign(pen, { strokeStyle: "#c9ced3", lineWidth: 1 }).strokeRect(
    width - side,
    0,
    side,
    side,
  );
  if (!seen.length) return;
  // Close up, at one scale for as long as the animals fit.
  const reach = [0, 1].map((axis) => seen.map((point) => point[axis]))
    .map((values) => [Math.min(...values), Math.max(...values)])
    .map(([a, b]) => [-1, 1].map((sign) => (a + b + sign * Math.max(b - a, ROOM * page.size)) / 2));
  const corners = [0, 1].map((end) => reach.map((ends) => ends[end]));
  paint(page, at, fitting(...corners, [0, 0], [width - side, height]), 2);
}

/** Maps the box from `low` to `high` into the middle of a part of the canvas. */
function fitting(low, high, corner, size) {
  const scale = Math.min(
    ...size.map((pixels, i) => (pixels - 2 * MARGIN) / (high[i] - low[i] || 1)),
  );
  return (point) =>
    point.map((value, i) => corner[i] + size[i] / 2 + (value - (low[i] + high[i]) / 2) * scale);
}

function paint({ frames, bones }, at, place, weight) {
  frames[at].forEach((parts, animal) => {
    pen.strokeStyle = pen.fillStyle = COLOURS[animal % COLOURS.length];
    pen.lineWidth = weight;
    for (const bone of bones) line(bone.map((part) => parts[part]).filter(isSeen).map(place));
    for (const [x, y] of parts.filter(isSeen).map(place)) {
      pen.fillRect(x - 1.2 * weight, y - 1.2 * weight, 2.4 * weight, 2.4 * weight);
    }
  });
}
