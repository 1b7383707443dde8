// The entry point for other sites, served as /api/v1/embed.js. docs/embedding.md has the attributes.
import { createNativeAdapter, findControlAdapter } from "./adapters/index.js";
import { httpApi } from "./api.js";
import { matchColorScheme } from "./color_scheme.js";
import { isHidden } from "./dom.js";
import { attachPanel } from "./suggestion_panel.js";
import { attach } from "./widget.js";

const script = document.currentScript;
const apiUrl = new URL(".", script.src).href;
const SETTING_NAMES = "key delimiter format title description user resource signature consent labels".split(" ");
// For each attached field: the settings and the control that it was attached with.
const attachments = new Map();
// For each key: true if the server accepted it, false if not, and null during the request.
const keyStatuses = new Map();
const fieldsBeingEdited = new WeakSet(), unsupportedFields = new WeakSet();

const logWarning = (error) => console.warn(`Tagsite: ${error.message}`);
const getSetting = (field, name) =>
  field.getAttribute(`data-tagsite-${name}`) ?? script.getAttribute(`data-tagsite-${name}`);
const serializeSettings = (field) => JSON.stringify(SETTING_NAMES.map((name) => getSetting(field, name)));
const hasConsent = (field) => getSetting(field, "consent")?.toLowerCase() === "true";

/** Return `parse(value)` for an optional attribute. An invalid value is logged and ignored. */
function parseSetting(field, name, parse) {
  const value = getSetting(field, name);
  try {
    if (value) return parse(value);
  } catch (error) {
    logWarning(error);
  }
}

/** Return a getter of the element that `selector` matches, which may be added or replaced later. */
function createElementGetter(selector) {
  document.querySelector(selector); // Throws if the selector is invalid.
  return () => document.querySelector(selector);
}

/** Return whether the server accepts `key` from this origin. A failed check repeats if `shouldRetry`. */
function checkKey(key, shouldRetry) {
  if (!keyStatuses.has(key) || (shouldRetry && keyStatuses.get(key) === false)) {
    keyStatuses.set(key, null);
    httpApi({ url: apiUrl, key, timeout: 4000 }).complete("").then(() => {
      keyStatuses.set(key, true);
      scanFields();
    }, (error) => {
      keyStatuses.set(key, false);
      logWarning(error);
    });
  }
  return keyStatuses.get(key);
}

function createFieldApi(field) {
  const api = httpApi({ url: apiUrl, key: getSetting(field, "key") });
  let ids = {
    user: getSetting(field, "user"),
    external_id: getSetting(field, "resource"),
    signature: getSetting(field, "signature"),
  };
  return {
    complete: api.complete,
    async suggest(body) {
      const tagging = hasConsent(field) ? body.tagging : null;
      try {
        if (ids) return await api.suggest({ ...body, ...ids, tagging });
      } catch (error) {
        if (error.field !== "signature") throw error;
        // Continue anonymously and without logging: the tagging belongs to the signed user.
        logWarning(error);
        ids = null;
      }
      return api.suggest({ ...body, tagging: null });
    },
    async sendEvents(body, options) {
      if (ids && hasConsent(field)) await api.sendEvents({ ...body, ...ids }, options);
    },
  };
}

/** Replace a plain <input> with the widget. Any other field is kept, and gets a suggestion panel. */
function attachField(field, state) {
  const options = {
    ...state,
    api: createFieldApi(field),
    delimiter: getSetting(field, "delimiter") || ",",
    format: getSetting(field, "format"),
    title: parseSetting(field, "title", createElementGetter),
    description: parseSetting(field, "description", createElementGetter),
    labels: parseSetting(field, "labels", JSON.parse),
    logging: hasConsent(field),
    lazy: true,
    reportSubmit: true,
    // The host's save takes the tags' origins from the log, so events must arrive before it.
    onChange: () => field.tagsite?.flush(),
  };
  const controlAdapter = findControlAdapter(field);
  const adapter = controlAdapter ?? createNativeAdapter(field, options);
  const isPlainInput = !controlAdapter && field.matches("input");
  if (isPlainInput && fieldsBeingEdited.has(field)) return;
  field.tagsite = isPlainInput ? attach(field, options) : attachPanel(field, adapter, options);
  matchColorScheme(field.tagsite.element);
  attachments.set(field, {
    settings: serializeSettings(field),
    resource: getSetting(field, "resource"),
    control: controlAdapter?.element,
  });
}

function detachField(field) {
  field.tagsite?.destroy();
  delete field.tagsite;
  attachments.delete(field);
}

function updateField(field, isFocused) {
  const key = getSetting(field, "key"), attachment = attachments.get(field), handle = field.tagsite;
  if (isFocused) fieldsBeingEdited.delete(field);
  if (!attachment) return handle || (key && checkKey(key, isFocused) && attachField(field));
  // The page may set up or destroy its own control after this script has run.
  const control = findControlAdapter(field)?.element;
  // The widget hides its own input with a style, so for an input only attributes count.
  const isReplaced = field.matches("input")
    ? field.matches(":is([hidden], [aria-hidden=true]):not([type=hidden])")
    : isHidden(field);
  const isControlChanged = control !== attachment.control || (!control && isReplaced);
  if (!isControlChanged) handle.sync();
  matchColorScheme(handle.element);
  if (isControlChanged || handle.isSpent() || attachment.settings !== serializeSettings(field)) {
    const isSameResource = !handle.isSpent() && attachment.resource === getSetting(field, "resource");
    detachField(field);
    attachField(field, isSameResource && { origins: handle.origins, rejected: handle.rejected });
  }
}

function scanFields(focusedElement) {
  for (const field of attachments.keys()) {
    if (!field.isConnected || !field.hasAttribute("data-tagsite")) detachField(field);
  }
  for (const field of document.querySelectorAll("[data-tagsite]:not(script)")) {
    try {
      updateField(field, field === focusedElement);
    } catch ({ message }) {
      if (attachments.has(field)) detachField(field);
      if (!unsupportedFields.has(field)) console.warn(`Tagsite: This field is left as it is. ${message}`, field);
      unsupportedFields.add(field);
    }
  }
}

addEventListener("formdata", ({ target, formData }) => {
  for (const field of attachments.keys()) {
    const name = getSetting(field, "tagging-field");
    if (name && field.form === target && hasConsent(field)) formData.set(name, field.tagsite.tagging);
  }
}, true);
// An input that the user typed in before the server responded is replaced only on its next focus.
const initialFocus = document.activeElement;
if (initialFocus?.value !== initialFocus?.defaultValue) fieldsBeingEdited.add(initialFocus);
addEventListener("beforeinput", ({ target }) => fieldsBeingEdited.add(target), true);
// Deferred, because attaching a widget fires `focusin` too.
addEventListener("focusin", ({ target }) => queueMicrotask(() => scanFields(target)));
// No event fires when a script sets a value, so the fields are polled.
setInterval(() => scanFields(), 250);
scanFields();
