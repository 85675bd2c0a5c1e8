// The rating buttons as they float in a headset: a canvas on a plane, below the line of sight.
import * as THREE from "three";

const [WIDTH, HEIGHT, METRES_ACROSS] = [1024, 340, 1.3];
const BUTTON = { left: 32, top: 120, pitch: 160, width: 148, height: 150 };
const [DISTANCE, DIP] = [1.6, THREE.MathUtils.degToRad(25)];

export class Panel extends THREE.Group {
  state = { isOpen: false, chosen: undefined, aimed: undefined, status: "", count: "" };

  constructor(question) {
    super();
    this.question = question;
    this.canvas = Object.assign(document.createElement("canvas"), { width: WIDTH, height: HEIGHT });
    this.texture = new THREE.CanvasTexture(this.canvas);
    this.texture.colorSpace = THREE.SRGBColorSpace;
    const plane = new THREE.PlaneGeometry(METRES_ACROSS, (METRES_ACROSS * HEIGHT) / WIDTH);
    this.face = new THREE.Mesh(plane, overlay({ map: this.texture }));
    this.face.position.set(0, -DISTANCE * Math.sin(DIP), -DISTANCE * Math.cos(DIP));
    this.face.rotation.x = -DIP;
    this.face.renderOrder = 10;
    this.add(this.face);
    this.#draw();
  }

  update(changes) {
    if (Object.entries(changes).every(([key, value]) => this.state[key] === value)) return;
    Object.assign(this.state, changes);
    this.#draw();
  }

  /** Where a ray meets the panel, and the rating there if there is one. */
  hit(raycaster) {
    const [hit] = raycaster.intersectObject(this.face);
    if (!hit) return undefined;
    const column = Math.floor((hit.uv.x * WIDTH - BUTTON.left) / BUTTON.pitch);
    const down = (1 - hit.uv.y) * HEIGHT - BUTTON.top;
    const isButton = column >= 0 && column <= 5 && down >= 0 && down <= BUTTON.height;
    return { point: hit.point, distance: hit.distance, rating: isButton ? column : undefined };
  }

  #draw() {
    const { isOpen, chosen, aimed, status, count } = this.state;
    const pen = this.canvas.getContext("2d");
    const box = (color, ...place) => {
      pen.fillStyle = color;
      pen.beginPath();
      pen.roundRect(...place, 28);
      pen.fill();
    };
    const write = (color, size, text, x, y) => {
      Object.assign(pen, { fillStyle: color, font: `600 ${size}px system-ui, sans-serif` });
      pen.fillText(text, x, y, WIDTH - 64);
    };
    pen.clearRect(0, 0, WIDTH, HEIGHT);
    Object.assign(pen, { textAlign: "center", textBaseline: "middle" });
    box("#041c2ee0", 0, 0, WIDTH, HEIGHT);
    write(status ? "#ffd166" : "#f2f9ff", 46, status || this.question, WIDTH / 2, 64);
    for (let rating = 0; rating <= 5; rating++) {
      const left = BUTTON.left + (rating + 0.5) * BUTTON.pitch - BUTTON.width / 2;
      const resting = isOpen ? (rating === aimed ? "#2f86bd" : "#17496b") : "#0d3049";
      box(rating === chosen ? "#ffd166" : resting, left, BUTTON.top, BUTTON.width, BUTTON.height);
      write(rating === chosen ? "#04202f" : "#f2f9ff", 80, rating, left + BUTTON.width / 2, BUTTON.top + 80);
    }
    write("#b5d2e4", 30, "Worst", 112, 304);
    write("#b5d2e4", 30, count || "Hold your gaze, or point and click", WIDTH / 2, 304);
    write("#b5d2e4", 30, "Best", WIDTH - 112, 304);
    this.texture.needsUpdate = true;
  }
}

/** Drawn over the candidate, in its own colours. */
export function overlay(options) {
  return new THREE.MeshBasicMaterial({ transparent: true, depthTest: false, toneMapped: false, ...options });
}
