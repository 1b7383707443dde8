// Runs on the sites that the user has set up. It reads the picked fields, and nothing else.
import { createNativeAdapter } from "../widget/adapters/index.js";
import { matchColorScheme } from "../widget/color_scheme.js";
import { CSS_TEXT } from "../widget/styles.js";
import { attachPanel } from "../widget/suggestion_panel.js";
import { findBridgedAdapter } from "./bridged_adapter.js";
import { mountInClosedRoot } from "./closed_root.js";
import { pickElement } from "./element_picker.js";
import { createLocator, findField, getTagControl, isTextSource, resolveTagField, resolveTextSource } from "./fields.js";
import { callWorker } from "./messages.js";

const NOT_TEXT_MESSAGE = "Tagsite cannot read that. Click a text field or a text editor.";
const PICKERS = {
  tags: {
    prompt: "Click this site's tag field.",
    errorMessage: "Tagsite cannot add tags there. Click a text field, a list, or a Tagify, Select2 or Tom Select field.",
    resolveField: resolveTagField,
  },
  title: { prompt: "Click this site's title field.", errorMessage: NOT_TEXT_MESSAGE, resolveField: resolveTextSource },
  description: { prompt: "Click this site's description field.", errorMessage: NOT_TEXT_MESSAGE, resolveField: resolveTextSource },
};
const TOKEN_MESSAGE = "Tagsite refused the token. Enter a new one in the extension's settings.";
let site, attachment, pollTimer, isPicking;

function createWorkerApi() {
  let isLogged = true;
  return {
    async suggest(body) {
      try {
        const response = await callWorker("suggest", body);
        isLogged = response.logged;
        return response;
      } catch (error) {
        if (error.status !== 401) throw error;
        return { suggestions: [], note: TOKEN_MESSAGE };
      }
    },
    // Without research consent the server would discard the events, so they are not sent.
    sendEvents: async (body) => isLogged && callWorker("sendEvents", body),
  };
}

function attachField(field, control) {
  const options = {
    ...(site.delimiter === "taggit" ? { format: "taggit", delimiter: ", " } : { delimiter: site.delimiter }),
    api: createWorkerApi(),
    title: () => findField(site.title, isTextSource),
    description: () => findField(site.description, isTextSource),
    onMute: (tag) => callWorker("muteTag", { tag }),
    logging: true,
    lazy: true,
    reportSubmit: true,
  };
  const adapter = findBridgedAdapter(field) ?? createNativeAdapter(field, options);
  const mount = (host, container) => mountInClosedRoot(host, CSS_TEXT, container);
  attachment = { control, panel: attachPanel(field, adapter, options, mount) };
}

function detachField() {
  attachment?.panel.destroy();
  attachment = null;
}

function pollPage() {
  const field = findField(site?.tags, (node) => getTagControl(node)?.checkVisibility());
  const control = field && getTagControl(field), panel = attachment?.panel;
  if (panel && (attachment.control !== control || panel.isSpent() || !panel.element.isConnected)) detachField();
  if (!field) return;
  if (!attachment) attachField(field, control);
  attachment.panel.sync();
  matchColorScheme(attachment.panel.element);
}

async function loadSite() {
  site = await callWorker("getSite").catch(() => null);
  detachField();
  clearInterval(pollTimer);
  // No event fires when a script sets a value, so the page is polled.
  if (site) pollTimer = setInterval(pollPage, 250);
  pollPage();
}

async function pickField(role) {
  if (isPicking) return;
  isPicking = true;
  const field = await pickElement(PICKERS[role]).finally(() => (isPicking = false));
  if (!field) return;
  await callWorker("saveFields", { ...(await callWorker("getSite")), [role]: createLocator(field) });
  await loadSite();
}

// The worker injects this script even where it is already running.
if (!globalThis.isTagsiteRunning) {
  globalThis.isTagsiteRunning = true;
  chrome.runtime.onMessage.addListener(({ role, isPing }, sender, sendResponse) => {
    if (role) pickField(role);
    else if (!isPing) loadSite();
    sendResponse();
  });
  loadSite();
}
