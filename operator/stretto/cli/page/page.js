// Only for pointing at things. The page is whole without it.
const tip = document.body.appendChild(document.createElement("div"));
tip.id = "tip";
tip.hidden = true;
let pinned;

function light(key) {
  for (const node of document.querySelectorAll(".lit")) node.classList.remove("lit");
  if (!key) return;
  for (const node of document.querySelectorAll(`[data-key="${key}"]`)) node.classList.add("lit");
}

// Only the list may move, or the mark would slip from under the pointer.
function reveal(item) {
  const list = item.parentElement;
  const [box, frame] = [item.getBoundingClientRect(), list.getBoundingClientRect()];
  if (box.top < frame.top || box.bottom > Math.min(frame.bottom, innerHeight)) {
    list.scrollTop += box.top - frame.top - list.clientHeight / 4;
  }
}

function point(event) {
  const linked = event.target.closest("[data-key]");
  const key = linked?.dataset.key;
  light(key ?? pinned);
  if (linked?.matches(".mark")) reveal(document.getElementById(key));
  const shape = event.target.closest(".mark, rect, text");
  const title = shape?.querySelector("title");
  if (title) {
    // Or the browser would show its own tip as well.
    shape.dataset.tip = title.textContent;
    title.remove();
  }
  tip.textContent = shape?.dataset.tip ?? "";
  tip.hidden = !tip.textContent;
  place(event);
}

function place({ clientX: x = 0, clientY: y = 0 }) {
  if (tip.hidden) return;
  const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
  const below = y + 18 + tip.offsetHeight < innerHeight;
  tip.style.left = `${Math.max(Math.min(x + 12, room), 0)}px`;
  tip.style.top = `${Math.max(below ? y + 18 : y - 12 - tip.offsetHeight, 0)}px`;
}

addEventListener("pointerover", point);
addEventListener("focusin", (event) => light(event.target.closest("[data-key]")?.dataset.key));
addEventListener("pointermove", place);
addEventListener("scroll", () => (tip.hidden = true));
addEventListener("click", (event) => {
  pinned = event.target.closest("[data-key]")?.dataset.key;
  light(pinned);
});
