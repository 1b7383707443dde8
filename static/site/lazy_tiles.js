// Browsers load lazy images up to several screens ahead. gallery.css hides them until their tile is near the viewport.
const observer = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    target.classList.add("is-revealed");
    observer.unobserve(target);
  }
}, { rootMargin: "30%" });

for (const tile of document.querySelectorAll(".tile")) observer.observe(tile);
