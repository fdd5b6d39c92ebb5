// Moves the cursor in time, and keeps the sound, the video and the skeletons with it.
import { address, get, onChange, state } from "./session.js";
import { drawSkeletons } from "./skeletons.js";
import { clamp, clock } from "./timeline.js";
import { timeline } from "./view.js";

const [video, speed, button, time, hint] = ["video", "speed", "play", "time", "hint"]
  .map((id) => document.getElementById(id));
const CLIP = 30, DRIFT = 0.15; // seconds: of sound at a time, and that the video may be off by
let playing = null, shownName = null;

function show() {
  const { cursor, seconds, span } = timeline;
  time.textContent = `${clock(cursor, span / 1000)} of ${clock(seconds, seconds / 100)}`;
  const isOff =
    Math.abs(video.currentTime - cursor) > (playing ? DRIFT * video.playbackRate : 1e-3);
  if (!video.hidden && !video.seeking && isOff && cursor <= video.duration) {
    video.currentTime = cursor;
  }
  drawSkeletons(cursor);
}

function moveTo(cursor) {
  timeline.cursor = clamp(cursor, 0, timeline.seconds);
  if (timeline.cursor > timeline.end) {
    timeline.setView(timeline.cursor - timeline.span / 20, timeline.span);
  }
  if (timeline.cursor < timeline.start) {
    timeline.setView(timeline.cursor - timeline.span * 0.95, timeline.span);
  }
  timeline.redraw();
  show();
}

export function seek(cursor) {
  const wasPlaying = playing;
  stop();
  moveTo(cursor);
  if (wasPlaying) play(cursor, timeline.seconds);
}

export function stop() {
  playing?.abort();
  playing = null;
  video.pause();
  button.textContent = "Play";
}

const nextFrame = () => new Promise(requestAnimationFrame);
const fetchClip = async (start, end) =>
  URL.createObjectURL(await (await get("sound", { start, end })).blob());

/** The times that a sound has reached. A clip may be slowed, so its share that has played counts. */
async function* heard(start, end, signal) {
  let coming = fetchClip(start, Math.min(start + CLIP, end));
  for (let from = start; from < end && !signal.aborted; from += CLIP) {
    const to = Math.min(from + CLIP, end), audio = new Audio(await coming);
    if (to < end) coming = fetchClip(to, Math.min(to + CLIP, end));
    audio.preservesPitch = false;
    signal.addEventListener("abort", () => audio.pause());
    try {
      if (!signal.aborted) await audio.play();
      while (!audio.ended) {
        audio.playbackRate = Number(speed.value);
        yield from + (to - from) * (audio.currentTime / audio.duration || 0);
        await nextFrame();
      }
    } finally {
      URL.revokeObjectURL(audio.src);
    }
  }
}

async function* timed(start, end) {
  for (let now = start, last = await nextFrame(); now < end;) {
    yield now;
    const tick = await nextFrame();
    now += (tick - last) / 1000 * Number(speed.value);
    last = tick;
  }
}

export async function play(start, end) {
  stop();
  const { signal } = playing = new AbortController(), isSound = state.project.kind === "audio";
  button.textContent = "Stop";
  video.muted = isSound;
  moveTo(start);
  try {
    for await (const now of isSound ? heard(start, end, signal) : timed(start, end)) {
      if (signal.aborted) return;
      video.playbackRate = Number(speed.value);
      if (!video.hidden && video.paused && now < video.duration) video.play().catch(() => {});
      moveTo(now);
    }
    if (!signal.aborted) moveTo(end);
  } catch (error) {
    if (!signal.aborted) hint.textContent = `It cannot be played: ${error.message}`;
  }
  if (!signal.aborted) stop();
}

export function toggle() {
  const { selection } = state, { cursor, seconds } = timeline;
  if (playing) stop();
  else if (selection?.start < selection?.end) play(selection.start, selection.end);
  else play(cursor < seconds ? cursor : 0, seconds);
}

video.addEventListener("seeked", show);
video.addEventListener("loadedmetadata", show);
video.addEventListener("error", () => {
  video.hidden = true;
  state.failures.push(
    `The browser cannot play the video of ${shownName}: convert it to MP4 or WebM.`,
  );
});

onChange(() => {
  const { name, hasVideo } = state.recording;
  if (name !== shownName) {
    shownName = name;
    stop();
    video.hidden = !hasVideo;
    if (hasVideo) video.src = address("video");
  }
  show();
});
