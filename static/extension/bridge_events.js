// The synchronous DOM events between the content script and the page bridge. Only strings cross
// between their worlds in every browser, so `detail` is JSON, and an element is an event's target.
export const BRIDGE_REQUEST = "tagsite-bridge-request";
export const BRIDGE_RESPONSE = "tagsite-bridge-response";

export const dispatchBridgeEvent = (target, type, data) =>
  target.dispatchEvent(new CustomEvent(type, { detail: JSON.stringify(data) }));
