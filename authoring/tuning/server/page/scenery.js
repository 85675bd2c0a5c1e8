// A candidate of an artist's scene: a GLB file, seen from the scene's camera and lit by its lights.
import * as THREE from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import { RoomEnvironment } from "three/addons/environments/RoomEnvironment.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

// Whatever the scene's size, its subject is this far from the viewer, which suits a headset.
const SUBJECT_METRES = 2.8;
const VR_DIP = THREE.MathUtils.degToRad(10);
const UP = new THREE.Vector3(0, 1, 0);
const TONE_MAPPINGS = { Standard: THREE.LinearToneMapping, "Khronos PBR Neutral": THREE.NeutralToneMapping };

// Only once, for all views: framing each candidate anew would hide a change of size or place.
let framing;

export function createSubject(viewport) {
  return new Scenery(viewport);
}

class Scenery {
  holder = new THREE.Group();
  stand = new THREE.Group().add(this.holder);
  dip = VR_DIP;
  ambient = new THREE.AmbientLight();

  constructor(viewport) {
    this.viewport = viewport;
    viewport.scene.add(this.stand, this.ambient);
    const room = new THREE.PMREMGenerator(viewport.renderer).fromScene(new RoomEnvironment(), 0.04, 0.1, 100, { size: 64 });
    viewport.scene.environment = room.texture;
    viewport.renderer.shadowMap.enabled = true;
    viewport.renderer.xr.addEventListener("sessionend", () => this.controls?.reset());
  }

  read(bytes) {
    return new GLTFLoader().parseAsync(bytes, "");
  }

  show(gltf, isRearranged) {
    this.stand.position.y = 0;
    const extras = gltf.parser.json.extras;
    if (!this.controls) this.#frame((framing ??= framingOf(gltf, extras)));
    if (isRearranged) this.controls.reset();
    this.holder.traverse(release);
    this.holder.clear().add(gltf.scene);
    gltf.scene.traverse((part) => {
      part.castShadow = part.receiveShadow = part.isMesh;
      part.frustumCulled = false;
    });
    this.#light(gltf.scene, extras);
    this.mixer = new THREE.AnimationMixer(gltf.scene);
    gltf.animations.forEach((clip) => this.mixer.clipAction(fromZero(clip)).play());
  }

  play(seconds) {
    this.mixer.setTime(seconds);
    const { camera, isInVr } = this.viewport;
    this.stand.position.y = isInVr ? this.lift : 0;
    if (isInVr) return;
    // A phone held upright still shows the whole width.
    const half = Math.max(this.halfHeight, this.halfWidth / camera.aspect);
    camera.fov = Math.min(THREE.MathUtils.radToDeg(2 * Math.atan(half)), 100);
    camera.updateProjectionMatrix();
    this.controls.update();
  }

  #frame({ eye, ahead, distance, halfHeight, halfWidth }) {
    Object.assign(this, { halfHeight, halfWidth });
    const turn = Math.atan2(ahead.x, -ahead.z);
    this.holder.scale.setScalar(SUBJECT_METRES / distance);
    this.holder.rotation.y = turn;
    this.holder.position.copy(eye).applyAxisAngle(UP, turn).multiplyScalar(-SUBJECT_METRES / distance);
    // A drag anywhere on the stage turns every candidate alike.
    this.controls = new OrbitControls(this.viewport.camera, this.viewport.canvas.closest("#stage"));
    this.controls.target.copy(ahead).applyAxisAngle(UP, turn).multiplyScalar(SUBJECT_METRES);
    this.controls.update();
    this.controls.saveState();
    // In a headset the subject is raised to just below the eyes, and the buttons go below it.
    this.lift = Math.max(-SUBJECT_METRES * Math.sin(VR_DIP) - this.controls.target.y, 0);
  }

  #light(model, extras) {
    const { scene, renderer } = this.viewport;
    const world = new THREE.Color(...(extras.world ?? [0.18, 0.2, 0.23])).multiplyScalar(extras.worldStrength);
    const brightness = (world.r + world.g + world.b) / 3;
    scene.background = world;
    // The room gives metals something to mirror, and lights a scene that has no light of its own.
    scene.environmentIntensity = extras.lights.length ? 0.4 * brightness : Math.max(brightness, 0.8);
    this.ambient.color = world;
    this.ambient.intensity = 0.6 * Math.PI;
    renderer.toneMapping = TONE_MAPPINGS[extras.view] ?? THREE.AgXToneMapping;
    renderer.toneMappingExposure = extras.exposure;
    this.stand.updateMatrixWorld();
    extras.lights.forEach((lamp, number) => {
      const node = named(model, lamp.object);
      if (!node) return;
      const light = lightOf(lamp, this.holder.scale.x);
      light.castShadow = number < 2 && lamp.kind !== "POINT" && lamp.kind !== "AREA";
      light.shadow.normalBias = 0.02;
      light.shadow.mapSize.setScalar(1024);
      node.add(light);
      // A lamp shines along its own -Z, which glTF calls -Y.
      if (light.target) node.add(light.target);
      light.position.set(0, 0, 0);
      light.target?.position.set(0, -1, 0);
      if (light.isDirectionalLight) {
        const toSun = UP.clone().transformDirection(node.matrixWorld).multiplyScalar(20);
        const middle = this.controls.target0;
        light.position.copy(node.worldToLocal(toSun.add(middle)));
        light.target.position.copy(node.worldToLocal(middle.clone()));
      }
    });
  }
}

function framingOf(gltf, extras) {
  const bounds = new THREE.Box3().setFromObject(gltf.scene).getBoundingSphere(new THREE.Sphere());
  const radius = Math.max(bounds.radius, 1e-6);
  const ahead = new THREE.Vector3(-0.5, -0.35, -0.8).normalize();
  const eye = bounds.center.clone().addScaledVector(ahead, -3 * radius);
  const own = named(gltf.scene, extras.camera);
  let [halfHeight, halfWidth] = [0.42, 0.42];
  if (own?.isPerspectiveCamera) {
    own.getWorldPosition(eye);
    own.getWorldDirection(ahead);
    halfHeight = 1.15 * Math.tan(THREE.MathUtils.degToRad(own.fov) / 2);
    halfWidth = 0.7 * halfHeight * own.aspect;
  }
  const distance = Math.max(bounds.center.clone().sub(eye).dot(ahead), 0.1 * radius);
  return { eye, ahead, distance, halfHeight, halfWidth };
}

// A clip keeps the times of the scene's frames. Its tracks may share their arrays.
function fromZero(clip) {
  const start = clip.tracks.reduce((first, track) => Math.min(first, track.times[0]), Infinity);
  for (const track of clip.tracks) track.times = track.times.map((time) => time - start);
  return clip.resetDuration();
}

function lightOf({ kind, color, energy, cone, blend }, scale) {
  const tint = new THREE.Color(...color);
  if (kind === "SUN") return new THREE.DirectionalLight(tint, energy);
  const intensity = (energy * scale ** 2) / (kind === "AREA" ? Math.PI : 4 * Math.PI);
  if (kind === "POINT") return new THREE.PointLight(tint, intensity);
  return new THREE.SpotLight(tint, intensity, 0, Math.min(cone / 2, 1.55), blend);
}

function named(model, name) {
  let found;
  model.traverse((part) => {
    if (name && part.userData.name === name) found = part;
  });
  return found;
}

function release(part) {
  part.geometry?.dispose();
  part.skeleton?.dispose();
  if (part.isLight || part.isInstancedMesh) part.dispose();
  for (const material of [part.material ?? []].flat()) {
    Object.values(material).forEach((value) => value?.isTexture && value.dispose());
    material.dispose();
  }
}
