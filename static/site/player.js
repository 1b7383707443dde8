// <tagsite-player data-waveform="0,40,…" data-duration="2.5"> adds a seekable waveform to the <audio> inside it.
import { createElement, createIcon, createSvgElement } from "./dom.js";

const PIXELS_PER_BAR = 4;
const MIN_BAR_HEIGHT = 2;
const SEEK_STEP_COUNT = 200;
const KEYBOARD_STEP_COUNT = 10;

let playingAudio = null;

export function formatDuration(seconds) {
  const total = Math.round(seconds);
  const parts = [Math.floor(total / 3600), Math.floor(total / 60) % 60, total % 60].slice(total < 3600 ? 1 : 0);
  return parts.map((part, index) => String(part).padStart(index ? 2 : 1, "0")).join(":");
}

/** Return an SVG of `barCount` bars for `peaks`, which range from 0 to 100. */
export function createWaveform(peaks, barCount) {
  const bars = Array.from({ length: barCount }, (_, index) => {
    const start = Math.floor((index * peaks.length) / barCount);
    const end = Math.ceil(((index + 1) * peaks.length) / barCount);
    const height = Math.max(MIN_BAR_HEIGHT, ...peaks.slice(start, end));
    return `M${index + 0.5} ${50 - height / 2}v${height}`;
  });
  const attributes = { class: "waveform", viewBox: `0 0 ${barCount} 100`, preserveAspectRatio: "none", "aria-hidden": true };
  return createSvgElement("svg", attributes, createSvgElement("path", { d: bars.join("") }));
}

const resizeObserver = new ResizeObserver((entries) => entries.forEach(({ target }) => target.renderWaveform()));

class AudioPlayer extends HTMLElement {
  #audio;
  #button = createElement("button", { type: "button" });
  #slider = createElement("input", { type: "range", max: SEEK_STEP_COUNT, value: 0 });
  #bars = createElement("span", { className: "player-bars" });
  #time = createElement("span", { className: "player-time" });

  connectedCallback() {
    resizeObserver.observe(this);
    if (this.#audio) return;
    const audio = (this.#audio = this.querySelector("audio"));
    audio.controls = false;
    this.#slider.ariaLabel = interpolate(gettext("Position in %s"), [audio.ariaLabel]);
    const track = createElement("span", { className: "player-track" }, this.#bars, this.#slider);
    this.append(this.#button, track, this.#time);

    this.#button.addEventListener("click", () => (audio.paused ? this.#play() : audio.pause()));
    this.#slider.addEventListener("input", () => this.#seek());
    this.#slider.addEventListener("click", () => this.#play());
    this.#slider.addEventListener("keydown", (event) => {
      const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!direction) return;
      event.preventDefault();
      this.#slider.stepUp(direction * KEYBOARD_STEP_COUNT);
      this.#seek();
    });
    for (const type of ["play", "pause", "error"]) audio.addEventListener(type, () => this.#renderButton());
    for (const type of ["timeupdate", "durationchange", "error"]) audio.addEventListener(type, () => this.#renderPosition());
    audio.addEventListener("play", () => {
      if (playingAudio !== audio) playingAudio?.pause();
      playingAudio = audio;
    });
    this.#renderButton();
    this.#renderPosition();
  }

  disconnectedCallback() {
    resizeObserver.unobserve(this);
  }

  renderWaveform() {
    const peaks = this.dataset.waveform?.split(",").map(Number) ?? [];
    const waveform = createWaveform(peaks, Math.ceil(this.#bars.clientWidth / PIXELS_PER_BAR));
    // The second copy is clipped to the played part.
    this.#bars.replaceChildren(waveform, waveform.cloneNode(true));
  }

  get #duration() {
    return Number.isFinite(this.#audio.duration) ? this.#audio.duration : Number(this.dataset.duration) || 0;
  }

  #play() {
    if (this.#audio.error) this.#audio.load();
    // The `error` event reports a failure.
    this.#audio.play().catch(() => {});
  }

  #seek() {
    this.#audio.currentTime = (this.#slider.value / SEEK_STEP_COUNT) * this.#duration;
    this.#renderPosition();
  }

  #renderButton() {
    const isPlaying = !this.#audio.paused && !this.#audio.error;
    this.#button.replaceChildren(createIcon(isPlaying ? "pause" : "play"));
    this.#button.ariaLabel = interpolate(isPlaying ? gettext("Pause %s") : gettext("Play %s"), [this.#audio.ariaLabel]);
  }

  #renderPosition() {
    const { currentTime, error } = this.#audio;
    const fraction = currentTime / this.#duration || 0;
    const position = `${formatDuration(currentTime)} / ${formatDuration(this.#duration)}`;
    this.style.setProperty("--played", `${100 * fraction}%`);
    this.#slider.value = fraction * SEEK_STEP_COUNT;
    this.#slider.ariaValueText = position;
    if (error) this.#time.textContent = gettext("Cannot be played");
    else if (currentTime) this.#time.textContent = position;
    else this.#time.textContent = this.#duration ? formatDuration(this.#duration) : "";
  }
}

customElements.define("tagsite-player", AudioPlayer);
