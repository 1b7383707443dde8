import { BRIDGE_REQUEST, BRIDGE_RESPONSE, dispatchBridgeEvent } from "./bridge_events.js";

/** Call `method` of the page's adapter for `field`. Return undefined if it has none. */
function callBridge(field, method, tag) {
  let response;
  const onResponse = ({ target, detail }) => (response = { ...JSON.parse(detail), element: target });
  window.addEventListener(BRIDGE_RESPONSE, onResponse, true);
  dispatchBridgeEvent(field, BRIDGE_REQUEST, { method, tag });
  window.removeEventListener(BRIDGE_RESPONSE, onResponse, true);
  if (response?.error) throw new Error(response.error);
  return response;
}

/** The content script's `findControlAdapter`: each call goes through the page bridge. */
export function findBridgedAdapter(field) {
  const response = callBridge(field, "getTags");
  return response && {
    element: response.element,
    getTags: () => callBridge(field, "getTags")?.tags ?? [],
    addTag: (tag) => callBridge(field, "addTag", tag),
    removeTag: (tag) => callBridge(field, "removeTag", tag),
  };
}
