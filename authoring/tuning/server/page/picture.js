// Blender's own render of a candidate: a still, or a film whose frames lie one below the other.
export class Picture {
  #frame;

  constructor(canvas, { frames, framesASecond }) {
    Object.assign(this, { canvas, frames: Number(frames), framesASecond: Number(framesASecond) });
    const play = () => (this.draw(), requestAnimationFrame(play));
    if (this.frames > 1) play();
  }

  get aspect() {
    return this.canvas.width / this.canvas.height;
  }

  read(bytes) {
    return createImageBitmap(new Blob([bytes], { type: "image/jpeg" }));
  }

  show(film) {
    Object.assign(this, { film, shownAt: performance.now() });
    Object.assign(this.canvas, { width: film.width, height: film.height / this.frames });
    this.#frame = undefined;
    this.draw();
  }

  draw() {
    const frame = Math.floor(((performance.now() - this.shownAt) / 1000) * this.framesASecond) % this.frames;
    if (!this.film || frame === this.#frame) return;
    this.#frame = frame;
    this.canvas.getContext("2d").drawImage(this.film, 0, -frame * this.canvas.height);
    this.onDraw?.();
  }
}
