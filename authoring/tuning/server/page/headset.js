// WebXR: rating by holding one's gaze on a button, or by pointing a controller at it.
import * as THREE from "three";
import { Panel, overlay } from "./panel.js";

const DWELL_SECONDS = 1.5;
const RING_STEPS = 32;
// The panel comes along once the head has turned this far from it.
const SLACK = THREE.MathUtils.degToRad(40);

export class Headset {
  #raycaster = new THREE.Raycaster();
  #gazed;
  #dwelt = 0;
  #hasClicked = false;
  #isCatchingUp = false;

  constructor(viewport, question, rate) {
    Object.assign(this, { viewport, rate, xr: viewport.renderer.xr, panel: new Panel(question) });
    this.panel.rotation.set(-(viewport.subject.dip ?? 0), 0, 0, "YXZ");
    this.dot = new THREE.Mesh(new THREE.CircleGeometry(0.008, 16), overlay());
    this.ring = new THREE.Mesh(new THREE.RingGeometry(0.05, 0.064, RING_STEPS, 1, Math.PI / 2), overlay({ color: 0xffd166 }));
    this.dot.renderOrder = this.ring.renderOrder = 11;
    this.dot.add(this.ring);
    this.pointers = [0, 1].map((number) => this.#pointer(number));
    this.group = new THREE.Group().add(this.panel, this.dot, ...this.pointers);
    this.group.visible = false;
    viewport.scene.add(this.group);
    viewport.onFrame = (elapsed) => viewport.isInVr && this.#follow(elapsed);
  }

  async toggle(onChange) {
    if (this.viewport.isInVr) return this.xr.getSession().end();
    const session = await navigator.xr.requestSession("immersive-vr");
    await this.xr.setSession(session);
    session.addEventListener("end", () => onChange((this.group.visible = false)));
    this.#hasClicked = false;
    onChange((this.group.visible = true));
  }

  #pointer(number) {
    const pointer = this.xr.getController(number);
    const beam = new THREE.Mesh(new THREE.BoxGeometry(0.004, 0.004, 1).translate(0, 0, -0.5), overlay({ opacity: 0.6 }));
    beam.renderOrder = 11;
    pointer.add(beam);
    pointer.addEventListener("connected", ({ data }) => (beam.visible = data.targetRayMode === "tracked-pointer"));
    pointer.addEventListener("select", () => {
      const rating = this.#aim(pointer)?.rating;
      if (rating === undefined) return;
      // From now on they look at the buttons to aim, which must not rate.
      this.#hasClicked = true;
      this.rate(rating);
    });
    return pointer;
  }

  #aim(from) {
    from.updateMatrixWorld();
    this.#raycaster.ray.origin.setFromMatrixPosition(from.matrixWorld);
    this.#raycaster.ray.direction.set(0, 0, -1).transformDirection(from.matrixWorld);
    return this.panel.hit(this.#raycaster);
  }

  #follow(elapsed) {
    const head = this.viewport.camera;
    const ahead = head.getWorldDirection(new THREE.Vector3());
    const away = Math.atan2(-ahead.x, -ahead.z) - this.panel.rotation.y;
    const turn = Math.atan2(Math.sin(away), Math.cos(away));
    this.#isCatchingUp = Math.abs(turn) > (this.#isCatchingUp ? 0.1 : SLACK);
    if (this.#isCatchingUp) this.panel.rotation.y += turn * Math.min(3 * elapsed, 1);
    this.panel.position.lerp(head.position, Math.min(2 * elapsed, 1));
    this.panel.updateMatrixWorld();

    let pointed;
    for (const pointer of this.pointers.filter(({ visible }) => visible)) {
      const hit = this.#aim(pointer);
      pointer.children[0].scale.z = hit?.distance ?? 0.4;
      pointed ??= hit?.rating;
    }
    const gaze = this.#hasClicked || pointed !== undefined ? undefined : this.#aim(head);
    this.#dwell(gaze, elapsed);
    this.panel.update({ aimed: pointed ?? gaze?.rating });
  }

  #dwell(gaze, elapsed) {
    if (gaze?.rating !== this.#gazed || this.#isCatchingUp) this.#dwelt = 0;
    this.#gazed = gaze?.rating;
    if (this.#gazed !== undefined && this.panel.state.isOpen) this.#dwelt += elapsed;
    if (this.#dwelt >= DWELL_SECONDS) {
      // The gaze must leave the button before it rates again.
      this.#dwelt = -Infinity;
      this.rate(this.#gazed);
    }
    this.dot.visible = Boolean(gaze);
    if (gaze) this.dot.position.copy(gaze.point);
    this.panel.face.getWorldQuaternion(this.dot.quaternion);
    this.ring.geometry.setDrawRange(0, 6 * Math.round((RING_STEPS * Math.max(this.#dwelt, 0)) / DWELL_SECONDS));
  }
}
