// The left and right arrow keys open the previous and the next resource.
addEventListener("keydown", (event) => {
  const hasModifier = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  if (hasModifier || event.target.closest("input, audio, video, tagsite-player")) return;
  const relations = document.dir === "rtl" ? ["next", "prev"] : ["prev", "next"];
  const relation = relations[["ArrowLeft", "ArrowRight"].indexOf(event.key)];
  if (relation) document.querySelector(`a[rel=${relation}]`)?.click();
});
