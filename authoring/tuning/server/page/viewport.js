// The renderer and its clock. The viewer is at the origin, and a subject fills the scene.
import * as THREE from "three";

const SLOW_FRAME_SECONDS = 0.05;

export class Viewport {
  scene = new THREE.Scene();
  camera = new THREE.PerspectiveCamera(50, 1, 0.05, 400);
  subject = null;
  onFrame = () => {};
  #shownAt = null;
  #size = "";
  #lastFrame = 0;
  #slowFrames = 0;
  #sharpness = Math.min(devicePixelRatio, 2);

  constructor(canvas) {
    this.canvas = canvas;
    this.renderer = new THREE.WebGLRenderer({ canvas, antialias: true });
    this.renderer.xr.enabled = true;
    this.renderer.xr.setReferenceSpaceType("local");
    this.renderer.xr.addEventListener("sessionend", () => (this.#size = ""));
    this.renderer.setAnimationLoop(() => this.#draw(performance.now() / 1000));
  }

  get isInVr() {
    return this.renderer.xr.isPresenting;
  }

  read(bytes) {
    return this.subject.read(bytes);
  }

  show(preview, isRearranged) {
    this.#fit();
    this.subject.show(preview, isRearranged);
    this.#shownAt = performance.now() / 1000;
  }

  #fit() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const size = `${width} ${height} ${this.#sharpness}`;
    if (this.isInVr || !height || size === this.#size) return;
    this.#size = size;
    this.renderer.setPixelRatio(this.#sharpness);
    this.renderer.setSize(width, height, false);
    // In a full window the buttons cover the bottom, so the middle of the view is a little higher.
    this.camera.setViewOffset(width, height, 0, height === innerHeight ? 60 : 0, width, height);
  }

  #draw(now) {
    const elapsed = now - this.#lastFrame;
    this.#lastFrame = now;
    if (this.#shownAt === null || !(this.isInVr || this.canvas.clientHeight)) return;
    // Motion is what is rated, so a weak phone gets fewer pixels and not fewer frames.
    this.#slowFrames = elapsed > SLOW_FRAME_SECONDS ? this.#slowFrames + 1 : 0;
    if (this.#slowFrames > 30 && this.#sharpness > 0.75) {
      this.#sharpness = Math.max(this.#sharpness * 0.75, 0.75);
      this.#slowFrames = 0;
    }
    this.#fit();
    this.subject.play(Math.max(now - this.#shownAt, 0), Math.min(elapsed, 0.5));
    this.onFrame(Math.min(elapsed, 0.25));
    this.renderer.render(this.scene, this.camera);
  }
}
