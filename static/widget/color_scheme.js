import { createElement } from "./dom.js";

const parsedColors = new Map();

/** Return the lightness and alpha, each from 0 to 1, of a CSS colour in any notation. */
function parseColor(color) {
  if (!parsedColors.has(color)) {
    const probe = document.documentElement.appendChild(createElement("tagsite-probe", {}));
    probe.style.setProperty("color", `oklab(from ${color} l 0 0 / alpha)`, "important");
    const [lightness, , , alpha = 1] = getComputedStyle(probe).color.match(/[\d.]+/g);
    parsedColors.set(color, { lightness, alpha });
    probe.remove();
  }
  return parsedColors.get(color);
}

function hasDarkBackground(parent) {
  const parentStyle = getComputedStyle(parent);
  const surface = parentStyle.getPropertyValue("--tagsite-surface");
  for (let node = parent; node; node = node.parentElement) {
    const { backgroundColor, backgroundImage } = getComputedStyle(node);
    const { lightness, alpha } = parseColor(surface || backgroundColor);
    if (alpha > 0.5) return lightness < 0.55;
    if (backgroundImage !== "none") break;
  }
  // Over an image or the canvas, light text implies a dark background.
  return parseColor(parentStyle.color).lightness > 0.7;
}

/** Give `host` the colour scheme of its background. Many dark pages declare no `color-scheme`. */
export function matchColorScheme(host) {
  if (!host.parentElement) return;
  host.style.setProperty("--tagsite-scheme", hasDarkBackground(host.parentElement) ? "dark" : "light");
}
