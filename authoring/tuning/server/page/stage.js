// The candidates on show, side by side. Each has a view: a Viewport in 3D, or a Picture of Blender's render.
import { Picture } from "./picture.js";

const TAP_PIXELS = 6;
const NO_WEBGL =
  "this browser cannot draw in 3D, because WebGL is switched off or missing. " +
  "Switch on hardware acceleration in its settings, or open the link in another browser.";

export class Stage {
  onTap = () => {};
  #views = [];
  #count = 1;
  #screen;

  constructor(element, page, server) {
    Object.assign(this, { element, page, server, tiles: [...element.children] });
    let pressed;
    element.addEventListener("pointerdown", (event) => (pressed = event));
    element.addEventListener("pointerup", ({ clientX, clientY, button }) => {
      const isTap = !button && Math.hypot(clientX - pressed?.clientX, clientY - pressed?.clientY) < TAP_PIXELS;
      const place = this.tiles.indexOf(document.elementFromPoint(clientX, clientY)?.closest("figure"));
      if (isTap && place >= 0) this.onTap(place);
    });
    new ResizeObserver(() => this.#arrange()).observe(element);
  }

  async open() {
    if (this.page.subject !== "renders") {
      if (this.page.lack) throw new Error(this.page.lack);
      const probe = document.createElement("canvas").getContext("webgl2");
      if (!probe) throw new Error(NO_WEBGL);
      probe.getExtension("WEBGL_lose_context")?.loseContext();
    }
    await this.#view(0);
  }

  read(ids) {
    const folder = this.page.subject === "renders" ? "renders" : "previews";
    return Promise.all(
      ids.map(async (id, place) => {
        const [view, bytes] = await Promise.all([this.#view(place), this.server.bytes(`api/${folder}/${id}`)]);
        return { view, preview: await view.read(bytes) };
      }),
    );
  }

  show(previews) {
    const isRearranged = previews.length !== this.#count;
    this.#count = previews.length;
    this.tiles.forEach((tile, place) => (tile.hidden = place >= previews.length));
    previews.forEach(({ view, preview }) => view.show(preview, isRearranged));
    this.aspect = previews[0].view.aspect;
    this.#arrange();
  }

  /** The viewport that a headset looks through. */
  async forHeadset() {
    if (this.page.subject !== "renders") return this.#view(0);
    return (this.#screen ??= import("./screen.js").then(async ({ screenOf }) => screenOf(await this.#view(0))));
  }

  #view(place) {
    return (this.#views[place] ??= this.#newView(this.tiles[place].querySelector("canvas")));
  }

  async #newView(canvas) {
    if (this.page.subject === "renders") return new Picture(canvas, this.page);
    const [{ Viewport }, { createSubject }] = await Promise.all([
      import("./viewport.js"),
      this.page.subject === "swimmer" ? import("./swimmers.js") : import("./scenery.js"),
    ]);
    const viewport = new Viewport(canvas);
    viewport.subject = await createSubject(viewport, this.server);
    return viewport;
  }

  /** In as many columns as make them largest. */
  #arrange() {
    const { clientWidth, clientHeight, style } = this.element;
    const size = (columns) =>
      Math.min(clientWidth / columns / (this.aspect ?? 1.4), clientHeight / Math.ceil(this.#count / columns));
    const choices = Array.from({ length: this.#count }, (_, less) => less + 1);
    style.setProperty("--columns", choices.reduce((best, each) => (size(each) > size(best) ? each : best)));
  }
}
