// Shows a turn, which is one candidate to rate or a few to pick from, and has the next one loaded by then.
import { Progress } from "./progress.js";
import { Server, pause } from "./server.js";
import { Stage } from "./stage.js";

const element = (id) => document.getElementById(id);
const [status, count, vrButton, backButton, hint] = ["status", "count", "vr", "back", "hint"].map(element);
const buttons = { rate: [...element("ratings").children], pick: [...element("picks").children] };
const taskButtons = [...element("tasks").children];
const page = document.body.dataset;
// A double click must not rate a candidate that nobody has seen.
const LOOK_MILLISECONDS = 400;
const [TICK_SECONDS, REPEAT_AFTER_SECONDS, SILENT_SECONDS] = [0.3, 3, 5];

const server = new Server();
const progress = new Progress(page.study);
const stage = new Stage(element("stage"), page, server);
let headset, shown, next, failure;
let [isOpen, isSending, waited] = [false, false, 0];

function tell(text) {
  if (status.textContent !== text) status.textContent = text;
  headset?.panel.update({ status: text });
}

/** Says why for as long as it takes. What goes wrong while the next turn loads unseen bothers nobody. */
async function waitFor(promise) {
  let seconds = 0;
  const timer = setInterval(() => {
    waited = seconds += TICK_SECONDS;
    const silence = seconds > SILENT_SECONDS ? "The server is slow to answer. Still trying…" : "Loading…";
    tell(failure || server.trouble || silence);
  }, 1000 * TICK_SECONDS);
  try {
    return await promise;
  } finally {
    clearInterval(timer);
    waited = 0;
    tell("");
  }
}

// A button that is really disabled would lose the keyboard's focus.
function accept(isAccepting, chosen) {
  isOpen = isAccepting;
  for (const row of Object.values(buttons)) {
    row.forEach((button, place) => {
      button.setAttribute("aria-disabled", !isOpen);
      button.classList.toggle("chosen", place === chosen);
    });
  }
  backButton.setAttribute("aria-disabled", isSending || !progress.last);
  count.textContent = progress.text;
  headset?.panel.update({ isOpen, chosen, count: count.textContent });
}

/** The promise of a turn: of these candidates, or else of new ones. Any later call supersedes it. */
function load(medium, task, ids, unlike = []) {
  const loading = (async () => {
    do {
      try {
        // Candidates that others have seen are better than a long wait, but no better than a short one.
        const query = () => `medium=${medium}&unlike=${unlike}${waited < REPEAT_AFTER_SECONDS ? "&fresh" : ""}`;
        const path = () => `api/${task === "pick" ? "lineup" : "candidate"}?${query()}`;
        ids ??= await server.json(path).then((answer) => (answer.candidates ?? [answer]).map(({ id }) => id));
        const previews = await stage.read(ids);
        failure = "";
        return { ids, medium, task, previews };
      } catch (error) {
        [failure, ids] = [`A candidate cannot be shown: ${error.message}.`, undefined];
        await pause(3000);
      }
    } while (loading === next);
  })();
  return (next = loading);
}

async function advance(following) {
  const awaited = next;
  const turn = await waitFor(awaited);
  // The rater has gone back, or changed the task or the medium meanwhile.
  if (awaited !== next) return;
  load(turn.medium, turn.task, following, turn.ids);
  shown = turn;
  Object.assign(page, { candidate: turn.ids, medium: turn.medium, task: turn.task });
  taskButtons.forEach((button) => button.setAttribute("aria-pressed", button.value === turn.task));
  buttons.pick.forEach((button, place) => (button.hidden = place >= turn.ids.length));
  element("last").textContent = turn.ids.length;
  stage.show(turn.previews);
  await pause(LOOK_MILLISECONDS);
  if (shown === turn) accept(!isSending);
}

function begin(medium, task, ids, following) {
  shown = null;
  accept(false);
  if (medium === "desktop") history.replaceState(null, "", location.search + (task === "pick" ? "#pick" : "#"));
  load(medium, task, ids);
  return advance(following);
}

/** Whether the server took it. */
async function send(request, chosen, refusal) {
  isSending = true;
  accept(false, chosen);
  try {
    await waitFor(request);
    return true;
  } catch (error) {
    tell(`${refusal}: ${error.message}.`);
    await pause(3000);
    return false;
  } finally {
    isSending = false;
  }
}

/** `place` is the rating, or the place of the best candidate. */
async function answer(task, place) {
  if (!isOpen || task !== shown.task || (task === "pick" && place >= shown.ids.length)) return;
  const turn = shown;
  const { ids, medium } = turn;
  // With the key, an answer can be sent again and still counts once, and it can be taken back.
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const request =
    task === "pick"
      ? server.post("api/picks", { shown: ids, candidate: ids[place], medium }, key)
      : server.post("api/ratings", { candidate: ids[0], rating: place, medium }, key);
  if (await send(request, place, "That was not stored")) progress.add({ ids, medium, task, key });
  if (shown !== turn) return accept(Boolean(shown));
  accept(false, place);
  await advance();
}

async function goBack() {
  const step = progress.last;
  if (isSending || !step || page.medium === "vr") return;
  const request = server.post("api/undo", { key: step.key, medium: step.medium });
  if (!(await send(request, undefined, "That was not taken back"))) return accept(Boolean(shown));
  progress.remove(step);
  const isSpent = !shown || shown.task !== step.task || `${shown.ids}` === `${step.ids}`;
  await begin(step.medium, step.task, step.ids, isSpent ? undefined : shown.ids);
}

function press(event) {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Backspace") goBack();
  if (/^\d$/.test(event.key) && shown) {
    const place = Number(event.key) - (shown.task === "pick");
    if (buttons[shown.task][place]) answer(shown.task, place);
  }
}

async function offerVr() {
  if (!isSecureContext) hint.textContent = "VR needs an https link";
  if (!(await navigator.xr?.isSessionSupported("immersive-vr").catch(() => false))) return (vrButton.hidden = true);
  // Before the click, which a browser only honours for a moment.
  const [{ Headset }, viewport] = await Promise.all([import("./headset.js"), stage.forHeadset()]);
  headset ??= new Headset(viewport, element("question").textContent, (rating) => answer("rate", rating));
  vrButton.hidden = false;
}

const linkedTask = () => (location.hash === "#pick" && !element("tasks").hidden ? "pick" : "rate");

async function toggleVr() {
  try {
    await headset.toggle((isInside) => {
      vrButton.textContent = isInside ? "Exit VR" : "Enter VR";
      begin(isInside ? "vr" : "desktop", isInside ? "rate" : linkedTask());
    });
  } catch (error) {
    tell(`VR did not start: ${error.message}`);
  }
}

async function start() {
  element("tasks").hidden = !element("pick-question").textContent;
  page.task = linkedTask();
  accept(false);
  await waitFor(stage.open());
  for (const [task, row] of Object.entries(buttons)) {
    row.forEach((button, place) => button.addEventListener("click", () => answer(task, place)));
  }
  for (const button of taskButtons) {
    button.addEventListener("click", () => button.value !== shown?.task && begin("desktop", button.value));
  }
  stage.onTap = (place) => answer("pick", place);
  addEventListener("keydown", press);
  backButton.addEventListener("click", goBack);
  vrButton.addEventListener("click", toggleVr);
  const offer = () => offerVr().catch(() => (vrButton.hidden = true));
  navigator.xr?.addEventListener("devicechange", offer);
  offer();
  await begin("desktop", page.task);
}

start().catch((error) => tell(`Rating cannot start: ${error.message}`));
