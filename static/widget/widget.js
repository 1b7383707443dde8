// The widget: it replaces an <input> with chips, autocomplete and suggestions. See docs/widget.md.
import { httpApi } from "./api.js";
import { createController } from "./controller.js";
import { createElement, setAttributes, setValue } from "./dom.js";
import { createContainer, mountInShadowRoot } from "./shadow_root.js";
import { createSuggestionList } from "./suggestion_list.js";
import { createTagInput } from "./tag_input.js";
import { createFormat } from "./tags.js";

export { httpApi };

/** @type {import("./types.js").Attach} */
export function attach(input, options = {}) {
  const format = createFormat(input, options);
  const controller = createController(input, options, {
    readTags: () => format.parse(input.value),
    writeTags: (tags) => setValue(input, format.serialize(tags)),
    validateTag,
    draw,
    showResponse: (response) => suggestionList.showResponse(response),
  });
  const { store, getLabel, render, listen, host } = controller;
  const suggestionList = createSuggestionList(controller, {
    onAccept: store.acceptSuggestions,
    onMute: options.onMute,
    isCovered: () => !tagInput.autocomplete.node.hidden,
  });
  const tagInput = createTagInput(controller, format.separator, suggestionList.getSeenListId);
  const { textBox } = tagInput;
  const help = createElement("p", { id: "help", hidden: "" });
  const hasSuggestions = options.suggestions !== false;
  const container = createContainer(
    controller,
    hasSuggestions ? null : "plain",
    createElement("div", {}, tagInput.node, tagInput.autocomplete.node),
    controller.alert,
    hasSuggestions ? suggestionList.node : "",
    help,
    controller.status,
  );
  mountInShadowRoot(host, container);

  function validateTag(tag) {
    if (!format.canEncode(tag)) return getLabel("notAdded", tag);
    const fits = input.maxLength < 0 || format.fitsMaxLength(format.serialize([...store.getState().tags, tag]));
    if (!fits) return getLabel("fieldFull", tag, input.maxLength);
  }

  function draw() {
    const { activeElement } = host.shadowRoot;
    copyInputAttributes();
    tagInput.draw(suggestionList.isHovered());
    suggestionList.draw();
    textBox.ariaInvalid = store.error ? true : input.ariaInvalid;
    if (activeElement && !activeElement.isConnected) focus();
  }

  function copyInputAttributes() {
    const joinText = (nodes) => [...nodes].map((node) => node?.textContent).join(" ").trim();
    const findById = (id) => input.getRootNode().getElementById?.(id);
    const getReferencedText = (name) => joinText(input.getAttribute(name)?.split(" ").map(findById) ?? []);
    const name = getReferencedText("aria-labelledby") || input.ariaLabel || joinText(input.labels ?? []);
    setAttributes(textBox, {
      "aria-label": name || getLabel("field"),
      "aria-required": input.required,
      placeholder: input.placeholder || getLabel("placeholder"),
    });
    help.textContent = getReferencedText("aria-describedby");
    container.disabled = input.disabled || input.readOnly;
  }

  function commit() {
    const isValid = tagInput.commit();
    controller.publishChanges();
    return isValid;
  }

  function set(state) {
    store.setState(state);
    controller.applyState();
  }

  const focus = () => textBox.focus();
  const sync = () => controller.sync();

  listen(input, "input change", sync);
  listen(input, "click", focus); // Forwarded by the input's label.
  listen(input, "invalid", (event) => {
    event.preventDefault();
    store.error = input.validationMessage;
    render();
    if (input.form?.querySelector(":invalid:not(fieldset)") === input) focus();
  });
  listen(window, "submit", (event) => {
    if (event.target !== input.form) return;
    if (!commit() && !event.submitter?.formNoValidate) {
      event.preventDefault();
      event.stopPropagation();
      focus();
    } else if (options.reportSubmit) controller.reportSubmit();
  }, true);

  const attributeObserver = new MutationObserver(render);
  const originalDisplay = input.style.display, hadFocus = input.matches(":focus");
  input.after(host);
  input.style.setProperty("display", "none", "important");
  attributeObserver.observe(input, { attributes: true });
  sync();
  if (options.tags) set(options);
  else store.setState(options);
  render();
  controller.handle.refresh();
  if (hadFocus) focus();

  return Object.assign(controller.handle, {
    add(tags, origin = "typed") {
      for (const tag of tags) store.addTag(tag, origin, null);
      controller.publishChanges();
      render();
    },
    set,
    commit,
    sync,
    focus,
    destroy() {
      commit();
      controller.destroy();
      attributeObserver.disconnect();
      input.style.display = originalDisplay;
    },
  });
}
