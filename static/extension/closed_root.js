import { createElement } from "../widget/dom.js";

/** Put `child` in a closed shadow root of `host`, because suggestions can reveal private tags. */
export function mountInClosedRoot(host, css, child) {
  // Firefox's content scripts cannot adopt a style sheet. Their <style> is exempt from the page's CSP.
  host.attachShadow({ mode: "closed" }).append(createElement("style", {}, css), child);
}
