// The data that the server embeds in the upload and edit pages.
export const pageState = JSON.parse(document.getElementById("state").textContent);
