// Runs in the page's own world, where its tag controls are visible, and calls their adapters for
// the content script. It receives only accepted tags, and has no access to the extension.
import { findControlAdapter } from "../widget/adapters/index.js";
import { BRIDGE_REQUEST, BRIDGE_RESPONSE, dispatchBridgeEvent } from "./bridge_events.js";

function handleRequest({ target: field, detail }) {
  const { method, tag } = JSON.parse(detail);
  try {
    const adapter = findControlAdapter(field);
    if (!adapter) return;
    const result = adapter[method](tag);
    dispatchBridgeEvent(adapter.element, BRIDGE_RESPONSE, { tags: method === "getTags" ? result : [] });
  } catch ({ message }) {
    dispatchBridgeEvent(field, BRIDGE_RESPONSE, { error: message });
  }
}

// The worker injects this script even where it is already running.
const IS_RUNNING = Symbol.for("tagsite.pageBridge");
if (!window[IS_RUNNING]) {
  window[IS_RUNNING] = true;
  addEventListener(BRIDGE_REQUEST, handleRequest, true);
}
