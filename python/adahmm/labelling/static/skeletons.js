// The tracked animals at the cursor.
import { getJson, state } from "./session.js";

const canvas = document.getElementById("skeletons"), pen = canvas.getContext("2d");
const FRAMES_A_PAGE = 500, MOST_PAGES = 20, TRAIL = 25, MARGIN = 10;
const COLOURS = ["#1463a0", "#c8541a", "#2e8b57", "#8a4fb0"];
const pages = new Map();
let shownTime = 0;

/** The page that holds a frame, or undefined until it has come. */
function pageOf(frame) {
  const { name, rate } = state.recording, first = frame - frame % FRAMES_A_PAGE;
  const key = `${first} ${name}`;
  if (!pages.has(key)) {
    pages.set(key, undefined);
    if (pages.size > MOST_PAGES) pages.delete(pages.keys().next().value);
    getJson("skeletons", { start: first / rate, end: (first + FRAMES_A_PAGE) / rate }).then((page) => {
      pages.set(key, page);
      drawSkeletons(shownTime);
    }, () => pages.delete(key));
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
  const [[left, top], [right, bottom]] = page.bounds, at = frame - page.first;
  const scale = Math.min((width - 2 * MARGIN) / (right - left), (height - 2 * MARGIN) / (bottom - top));
  const isSeen = ([x]) => x !== null;
  const place = ([x, y]) => [
    width / 2 + (x - (left + right) / 2) * scale,
    height / 2 + (y - (top + bottom) / 2) * scale,
  ];
  page.frames[at].forEach((parts, animal) => {
    pen.strokeStyle = pen.fillStyle = COLOURS[animal % COLOURS.length];
    Object.assign(pen, { globalAlpha: 0.3, lineWidth: 1 });
    const trail = page.frames.slice(Math.max(0, at - TRAIL), at + 1).map((all) => all[animal][0]);
    line(trail.filter(isSeen).map(place));
    Object.assign(pen, { globalAlpha: 1, lineWidth: 1.5 });
    for (const bone of page.bones) line(bone.map((part) => parts[part]).filter(isSeen).map(place));
    for (const [x, y] of parts.filter(isSeen).map(place)) pen.fillRect(x - 1.5, y - 1.5, 3, 3);
  });
}
