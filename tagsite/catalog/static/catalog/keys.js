addEventListener("click", async ({ target }) => {
  if (!target.matches(".copyable button")) return;
  const code = target.previousElementSibling;
  getSelection().selectAllChildren(code);
  // Pages on plain http have no clipboard, and are left with the text selected.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(code.textContent);
  target.textContent = target.dataset.done;
});
