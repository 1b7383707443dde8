import { callWorker, getHostPattern } from "./messages.js";

const getElement = (id) => document.getElementById(id);
const showMessage = (text) => (getElement("message").textContent = text);

async function showPopup() {
  const [tab] = await chrome.tabs.query({ active: true, currentWindow: true });
  const { address, sites } = await callWorker("getStatus");
  if (!address) return showMessage("First enter your Tagsite address and token in the settings.");
  if (!/^https?:/.test(tab.url)) return showMessage("Open a page that has a tag field.");
  const { origin, host } = new URL(tab.url), site = sites.find((stored) => stored.origin === origin);
  const permissions = { origins: [getHostPattern(origin)] };
  const isPermitted = await chrome.permissions.contains(permissions);
  if (!site?.tags) showMessage(`Get suggestions on ${host}.`);
  else showMessage(isPermitted ? `Suggestions are on for ${host}.` : "Suggestions are on until you leave this page.");
  getElement("site").hidden = false;
  for (const id of ["title", "description", "forget"]) getElement(id).hidden = !site?.tags;
  getElement("tags").focus();
  if (site) getElement("delimiter").value = site.delimiter;

  const activateSite = (role) =>
    callWorker("activateSite", { tabId: tab.id, origin, role, delimiter: getElement("delimiter").value });
  const showError = (error) => showMessage(`This page cannot be used: ${error.message}`);

  for (const role of ["tags", "title", "description"]) {
    getElement(role).onclick = () => {
      // Nothing is awaited in between: the request needs the click, and its prompt closes the popup.
      activateSite(role).then(() => window.close(), showError);
      chrome.permissions.request(permissions);
    };
  }
  getElement("delimiter").onchange = () => site && activateSite().catch(showError);
  getElement("forget").onclick = async () => {
    await callWorker("forgetSite", { origin });
    await chrome.tabs.sendMessage(tab.id, {}).catch(() => {});
    window.close();
  };
  // Without the permission, only opening the popup lets the content scripts run on this page.
  if (site?.tags && !isPermitted) {
    chrome.tabs.sendMessage(tab.id, { isPing: true }).catch(() => activateSite()).catch(showError);
  }
}

getElement("settings").onclick = () => chrome.runtime.openOptionsPage();
showPopup();
