// Elements that show a file. `file` has the fields of the API's `file` object.
import { createElement, createIcon } from "./dom.js";
import { createWaveform } from "./player.js";

const THUMBNAIL_BAR_COUNT = 32;

const createPlaceholder = (kind) => createElement("span", { className: "placeholder" }, createIcon(kind));

function createImage(url, kind) {
  const image = createElement("img", { loading: "lazy", decoding: "async", alt: "", src: url });
  image.addEventListener("error", () => image.replaceWith(createPlaceholder(kind)));
  return image;
}

export function createThumbnail({ kind, thumbnail, waveform }) {
  if (waveform?.length) return createWaveform(waveform, THUMBNAIL_BAR_COUNT);
  return thumbnail ? createImage(thumbnail, kind) : createPlaceholder(kind);
}

/** Return a player, or else the thumbnail. Players preload nothing, which leaves connections for suggestions. */
export function createPreview(file) {
  const { kind, name, preview, thumbnail, waveform, duration } = file;
  if (!preview || (kind !== "audio" && kind !== "video")) return createThumbnail(file);
  const media = createElement(kind, { preload: "none", controls: true, ariaLabel: name, src: preview });
  if (kind === "video") return Object.assign(media, thumbnail && { poster: thumbnail });
  const player = createElement("tagsite-player", {}, media);
  Object.assign(player.dataset, { waveform: waveform ?? "", duration: duration ?? "" });
  return player;
}

/** Return the fields that show a `File` until the server has derived its own. */
export function describeLocalFile(file) {
  const [type] = file.type.split("/");
  if (!["audio", "image", "video"].includes(type) || file.type.includes("svg")) return { kind: "other" };
  const url = URL.createObjectURL(file);
  return { kind: type, name: file.name, preview: url, thumbnail: type === "image" ? url : null };
}
