import { createButton, createElement } from "../widget/dom.js";
import { callWorker, getHostPattern } from "./messages.js";

const form = document.forms[0], { address, token, collection, disconnect } = form.elements;
const message = document.getElementById("message");

async function showStatus() {
  const status = await callWorker("getStatus");
  address.value ||= status.address ?? "";
  collection.value ||= status.collection ?? "";
  disconnect.hidden = !status.address;
  message.textContent = status.address ? `Connected to ${status.address}.` : "Not connected.";
  document.getElementById("sites").replaceChildren(...status.sites.map(({ origin }) => {
    const forgetSite = () => callWorker("forgetSite", { origin }).then(showStatus);
    const button = createButton({ "aria-label": `Forget ${origin}` }, forgetSite, "Forget");
    return createElement("li", {}, origin, button);
  }));
}

form.onsubmit = async (event) => {
  event.preventDefault();
  const { origin } = new URL(address.value);
  if (!(await chrome.permissions.request({ origins: [getHostPattern(origin)] }))) {
    message.textContent = `The extension needs your permission to reach ${origin}.`;
    return;
  }
  message.textContent = "Connecting…";
  try {
    const credentials = { token: token.value.trim(), collection: collection.value.trim() };
    await callWorker("connect", { address: origin, ...credentials });
    token.value = "";
    await showStatus();
  } catch (error) {
    message.textContent = error.status ? `Refused: ${error.message}` : `No Tagsite answered at ${origin}.`;
  }
};
disconnect.onclick = () => callWorker("disconnect").then(showStatus);
showStatus();
