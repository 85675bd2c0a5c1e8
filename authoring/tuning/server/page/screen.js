// A render in a headset: a screen that stands above the buttons.
import * as THREE from "three";
import { Viewport } from "./viewport.js";

const [METRES_AWAY, METRES_HIGH, LIFT_METRES] = [2.8, 1.7, 0.1];

export function screenOf(picture) {
  const viewport = new Viewport(document.createElement("canvas"));
  const map = new THREE.CanvasTexture(picture.canvas);
  map.colorSpace = THREE.SRGBColorSpace;
  const screen = new THREE.Mesh(new THREE.PlaneGeometry(), new THREE.MeshBasicMaterial({ map, toneMapped: false }));
  screen.position.set(0, LIFT_METRES, -METRES_AWAY);
  viewport.scene.add(screen);
  picture.onDraw = () => {
    // A texture cannot change its size.
    if (screen.scale.x !== METRES_HIGH * picture.aspect) map.dispose();
    screen.scale.set(METRES_HIGH * picture.aspect, METRES_HIGH, 1);
    map.needsUpdate = true;
  };
  viewport.subject = { show: picture.onDraw, play: () => picture.draw() };
  viewport.show();
  return viewport;
}
