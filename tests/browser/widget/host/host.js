import { attach, httpApi } from "/static/widget/widget.js";
import * as tagUtils from "/static/widget/tags.js";

Object.assign(window, { attach, httpApi, tagUtils, saved: [], changes: [] });

document.forms[0].addEventListener("submit", (event) => {
  event.preventDefault();
  saved.push(new FormData(event.target).get("tags"));
});
