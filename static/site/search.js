import { attachTagField } from "./tag_field.js";

const form = document.querySelector(".search-form");
const { tags, collection } = form.elements;
attachTagField(tags, {
  collection: collection?.value,
  completesPrivateTags: "ownResources" in form.dataset,
  suggestions: false,
});

// The widget uses Enter to add a tag. In an empty input, Enter submits the search.
form.addEventListener("keydown", (event) => {
  const [target] = event.composedPath();
  if (event.key === "Enter" && target.role === "combobox" && !target.value) form.requestSubmit();
}, true);
