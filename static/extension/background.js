// The background worker, which alone reads the token. Other scripts call its named operations.
import { createApi, enqueueBatch, flushOutbox, getConnection, setConnection } from "./connection.js";
import { callStore } from "./database.js";
import { getHostPattern } from "./messages.js";

// In the order of injection: the content script calls the page bridge.
const CONTENT_SCRIPTS = [
  { id: "page_bridge", js: ["page_bridge.js"], world: "MAIN" },
  { id: "content", js: ["content.js"], world: "ISOLATED" },
];
let pendingRegistration = Promise.resolve();

const getSite = (origin) => callStore("sites", "get", origin);

async function getConnectedApi() {
  const connection = await getConnection();
  if (!connection) throw Object.assign(new Error("No server is connected."), { status: 401 });
  return createApi(connection);
}

const EXTENSION_PAGE_OPERATIONS = new Map(Object.entries({
  async getStatus() {
    const { address, collection } = (await getConnection()) ?? {};
    return { address, collection, sites: await callStore("sites", "getAll") };
  },
  async connect({ address, token, collection }) {
    await createApi({ address, token, collection }).complete("");
    await setConnection({ address, token, collection });
  },
  disconnect: () => setConnection(null),
  /**
   * Store a site's `delimiter` and run the content scripts in its tab, picking the field for `role`
   * if one is given. The popup cannot do this itself, because a permission prompt closes it.
   */
  async activateSite({ tabId, origin, delimiter, role }) {
    await callStore("sites", "put", { ...(await getSite(origin)), origin, delimiter }, origin);
    registerContentScripts();
    for (const { js, world } of CONTENT_SCRIPTS) {
      await chrome.scripting.executeScript({ target: { tabId }, files: js, world });
    }
    await chrome.tabs.sendMessage(tabId, { role });
  },
  async forgetSite({ origin }) {
    await callStore("sites", "delete", origin);
    const urlsInUse = [...(await callStore("sites", "getAllKeys")), (await getConnection())?.address ?? []];
    const pattern = getHostPattern(origin);
    if (!urlsInUse.flat().map(getHostPattern).includes(pattern)) {
      await chrome.permissions.remove({ origins: [pattern] });
    }
    registerContentScripts();
  },
}));

// Each runs only for a site that the user has set up, and forwards only the parameters it names.
const CONTENT_SCRIPT_OPERATIONS = new Map(Object.entries({
  getSite: (params, site) => site,
  saveFields: ({ tags, title, description }, site) =>
    callStore("sites", "put", { ...site, tags, title, description }, site.origin),
  suggest: async ({ tags, rejected, title, description, tagging, limit }) =>
    (await getConnectedApi()).suggest({ tags, rejected, title, description, tagging, limit }),
  muteTag: async ({ tag }) => (await getConnectedApi()).muteTag(tag),
  sendEvents: ({ tagging, edit, events, outcome }) => enqueueBatch({ tagging, edit, events, outcome }),
}));

async function handleMessage({ operation, params }, sender) {
  const isExtensionPage = sender.url.startsWith(chrome.runtime.getURL(""));
  const handler = (isExtensionPage ? EXTENSION_PAGE_OPERATIONS : CONTENT_SCRIPT_OPERATIONS).get(operation);
  if (!handler) throw new Error(`Unknown operation: ${operation}.`);
  if (isExtensionPage) return handler(params);
  const { origin } = new URL(sender.url), site = await getSite(origin);
  if (!site) throw Object.assign(new Error(`The site ${origin} is not set up.`), { status: 403 });
  return handler(params, site);
}

/** Register the content scripts for exactly those sites that are set up and permitted. */
function registerContentScripts() {
  async function updateRegistration() {
    const matches = [];
    for (const pattern of new Set((await callStore("sites", "getAllKeys")).map(getHostPattern))) {
      if (await chrome.permissions.contains({ origins: [pattern] })) matches.push(pattern);
    }
    await chrome.scripting.unregisterContentScripts();
    if (!matches.length) return;
    await chrome.scripting.registerContentScripts(CONTENT_SCRIPTS.map((script) => ({ ...script, matches })));
  }
  pendingRegistration = pendingRegistration.then(updateRegistration, updateRegistration);
}

chrome.runtime.onMessage.addListener((message, sender, sendResponse) => {
  handleMessage(message, sender).then(
    (result) => sendResponse({ result }),
    (error) => sendResponse({ error: { message: error.message, status: error.status } }),
  );
  return true;
});
chrome.runtime.onInstalled.addListener(({ reason }) => {
  registerContentScripts();
  if (reason === "install") chrome.runtime.openOptionsPage();
});
chrome.runtime.onStartup.addListener(registerContentScripts);
chrome.permissions.onAdded.addListener(registerContentScripts);
chrome.permissions.onRemoved.addListener(registerContentScripts);
chrome.alarms.onAlarm.addListener(flushOutbox);
flushOutbox();
