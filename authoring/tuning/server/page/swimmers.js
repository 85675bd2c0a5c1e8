// Three dolphins that play the swims which the server simulated, and a view that keeps one in sight.
import * as THREE from "three";
import { Ocean } from "./ocean.js";

const { clamp, damp, smoothstep, radToDeg } = THREE.MathUtils;
const HANDS_OFF_SECONDS = 4;
const FRAMED_METRES = { across: 4.2, up: 3.9 };

let sharedBody;

export async function createSubject(viewport, server) {
  return new Pod(viewport, await (sharedBody ??= server.json("api/swimmer")));
}

class Pod {
  constructor(viewport, body) {
    this.ocean = new Ocean();
    this.framesASecond = body.framesASecond;
    this.stride = 3 + 4 * body.bones.length;
    const geometry = geometryOf(body);
    const skin = this.ocean.skin();
    this.dolphins = Array.from({ length: body.swimmers }, () => dolphinOf(body, geometry, skin));
    const zUp = new THREE.Group().add(...this.dolphins);
    zUp.rotation.x = -Math.PI / 2;
    viewport.scene.add(this.ocean, zUp);
    this.viewport = viewport;
    this.view = new View(viewport);
  }

  read(bytes) {
    return new Float32Array(bytes);
  }

  show(swims) {
    this.swims = swims;
    this.frames = swims.length / this.stride / this.dolphins.length;
    this.seconds = Infinity;
  }

  play(sinceShown, elapsed) {
    const length = (this.frames - 1) / this.framesASecond;
    const seconds = sinceShown % length;
    const frame = Math.floor(seconds * this.framesASecond);
    this.dolphins.forEach((dolphin, number) => {
      this.#pose(dolphin.skeleton.bones, number * this.frames + frame, seconds * this.framesASecond - frame);
    });
    this.ocean.uniforms.time.value = (this.ocean.uniforms.time.value + elapsed) % 3600;
    // They fade away and back where the swim starts again.
    this.ocean.uniforms.murk.value = 1 - smoothstep(Math.min(seconds, length - seconds), 0, 0.4);
    const places = this.dolphins.map(({ skeleton }) => skeleton.bones[3].getWorldPosition(new THREE.Vector3()));
    if (!this.viewport.isInVr) this.view.follow(places, elapsed, seconds < this.seconds);
    this.seconds = seconds;
  }

  #pose(bones, row, share) {
    const [from, to] = [row * this.stride, (row + 1) * this.stride];
    bones[0].position.fromArray(this.swims, from).lerp(new THREE.Vector3().fromArray(this.swims, to), share);
    const later = new THREE.Quaternion();
    bones.forEach((bone, number) => {
      later.fromArray(this.swims, to + 3 + 4 * number);
      bone.quaternion.fromArray(this.swims, from + 3 + 4 * number).slerp(later, share);
    });
  }
}

function geometryOf(body) {
  const geometry = new THREE.BufferGeometry()
    .setIndex(body.triangles)
    .setAttribute("position", new THREE.Float32BufferAttribute(body.positions, 3))
    .setAttribute("color", new THREE.Float32BufferAttribute(body.colors, 3))
    .setAttribute("skinIndex", new THREE.Uint16BufferAttribute(body.joints, 4))
    .setAttribute("skinWeight", new THREE.Float32BufferAttribute(body.weights, 4));
  geometry.computeVertexNormals();
  return geometry;
}

function dolphinOf(body, geometry, skin) {
  const mesh = new THREE.SkinnedMesh(geometry, skin);
  const bones = body.bones.map(() => new THREE.Bone());
  body.bones.forEach(({ parent, head }, number) => {
    bones[number].position.set(...head).sub(new THREE.Vector3(...(body.bones[parent]?.head ?? [])));
    (bones[parent] ?? mesh).add(bones[number]);
  });
  mesh.bind(new THREE.Skeleton(bones));
  mesh.frustumCulled = false;
  return mesh;
}

/** Turns after the nearest dolphin, except while the rater drags, and for a little while after. */
class View {
  yaw = 0;
  pitch = 0;
  followed = 0;
  handsOff = Infinity;

  constructor({ camera, canvas }) {
    this.camera = camera;
    let last;
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      last = event;
    });
    canvas.addEventListener("pointermove", (event) => {
      if (event.pointerId !== last?.pointerId || !event.buttons) return;
      const perPixel = THREE.MathUtils.degToRad(camera.fov) / canvas.clientHeight;
      this.yaw += (event.clientX - last.clientX) * perPixel;
      this.pitch = clamp(this.pitch + (event.clientY - last.clientY) * perPixel, -1.5, 1.5);
      this.handsOff = 0;
      last = event;
    });
  }

  follow(places, elapsed, isNewSwim) {
    const { camera } = this;
    const ahead = camera.getWorldDirection(new THREE.Vector3());
    const costs = places.map((place) => place.length() + 4 * place.angleTo(ahead));
    costs[this.followed] -= 2;
    this.followed = isNewSwim ? 0 : costs.indexOf(Math.min(...costs));
    this.handsOff = isNewSwim ? Infinity : this.handsOff + elapsed;
    if (this.handsOff > HANDS_OFF_SECONDS) {
      const place = places[this.followed];
      const step = isNewSwim ? 100 : elapsed;
      const turn = Math.atan2(-place.x, -place.z) - this.yaw;
      this.yaw = damp(this.yaw, this.yaw + Math.atan2(Math.sin(turn), Math.cos(turn)), 5, step);
      this.pitch = damp(this.pitch, Math.atan2(place.y, Math.hypot(place.x, place.z)), 2, step);
      const height = Math.max(FRAMED_METRES.up, FRAMED_METRES.across / camera.aspect);
      camera.fov = damp(camera.fov, clamp(radToDeg(2 * Math.atan(height / 2 / place.length())), 30, 95), 1.5, step);
    }
    camera.position.set(0, 0, 0);
    camera.rotation.set(this.pitch, this.yaw, 0, "YXZ");
    camera.updateProjectionMatrix();
  }
}
