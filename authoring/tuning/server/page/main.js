// Shows a candidate, takes its rating, and has the next one loaded by then.
import { Server, pause } from "./server.js";

const [status, count, vrButton, hint] = ["status", "count", "vr", "hint"].map((id) => document.getElementById(id));
const buttons = [...document.querySelectorAll("#ratings button")];
const page = document.body.dataset;
// A double click must not rate a candidate that nobody has seen.
const LOOK_MILLISECONDS = 400;

let viewport, headset, shown, next, rated = 0;
const server = new Server(tell);

function tell(text) {
  status.textContent = text;
  headset?.panel.update({ status: text });
}

function accept(isOpen, chosen) {
  buttons.forEach((button, rating) => {
    button.disabled = !isOpen;
    button.classList.toggle("chosen", rating === chosen);
  });
  headset.panel.update({ isOpen, chosen, count: count.textContent });
}

async function load(medium) {
  for (;;) {
    try {
      const { id } = await server.json(`api/candidate?medium=${medium}`);
      return { id, medium, preview: await viewport.subject.read(await server.bytes(`api/previews/${id}`)) };
    } catch (error) {
      tell(`A candidate cannot be shown: ${error.message}.`);
      await pause(3000);
    }
  }
}

async function advance() {
  const awaited = next;
  const slow = setTimeout(() => status.textContent || tell("Loading…"), 300);
  const candidate = await awaited;
  clearTimeout(slow);
  // The rater has entered or left VR meanwhile, or this one is on show already.
  if (awaited !== next) return;
  next = load(candidate.medium);
  shown = candidate;
  viewport.show(candidate.preview);
  Object.assign(page, { candidate: candidate.id, medium: candidate.medium });
  tell("");
  await pause(LOOK_MILLISECONDS);
  if (shown === candidate) accept(true);
}

function begin(medium) {
  shown = null;
  accept(false);
  next = load(medium);
  return advance();
}

async function rate(rating) {
  if (buttons[rating].disabled) return;
  const candidate = shown;
  accept(false, rating);
  try {
    await server.rate(candidate.id, rating, candidate.medium);
    count.textContent = `${++rated} rated`;
  } catch (error) {
    tell(`That rating was not stored: ${error.message}.`);
    await pause(3000);
  }
  if (shown === candidate) await advance();
}

async function offerVr() {
  if (!isSecureContext) hint.textContent = "VR needs an https link";
  vrButton.hidden = !(await navigator.xr?.isSessionSupported("immersive-vr").catch(() => false));
}

async function toggleVr() {
  try {
    await headset.toggle((isInside) => {
      vrButton.textContent = isInside ? "Exit VR" : "Enter VR";
      begin(isInside ? "vr" : "desktop");
    });
  } catch (error) {
    tell(`VR did not start: ${error.message}`);
  }
}

async function start() {
  if (page.lack) throw new Error(page.lack);
  const [{ Viewport }, { Headset }, { createSubject }] = await Promise.all([
    import("./viewport.js"),
    import("./headset.js"),
    page.subject === "swimmer" ? import("./swimmers.js") : import("./scenery.js"),
  ]);
  viewport = new Viewport(document.querySelector("canvas"));
  viewport.subject = await createSubject(viewport, server);
  headset = new Headset(viewport, document.getElementById("question").textContent, rate);
  buttons.forEach((button, rating) => button.addEventListener("click", () => rate(rating)));
  addEventListener("keydown", (event) => {
    const isPlain = !(event.repeat || event.ctrlKey || event.metaKey || event.altKey);
    if (isPlain && /^[0-5]$/.test(event.key)) rate(Number(event.key));
  });
  vrButton.addEventListener("click", toggleVr);
  navigator.xr?.addEventListener("devicechange", offerVr);
  offerVr();
  await begin("desktop");
}

start().catch((error) => tell(`Rating cannot start: ${error.message}`));
