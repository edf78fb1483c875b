// A double click or a held key must act once: its second stroke would land on a card that nobody has seen.
const SAME_GESTURE_MS = 500;
const SAME_PLACE_PX = 24;
const TYPED = (event) => event.target.closest("input, select") && event.key !== "Enter";
const MOVES = /^(Arrow|Page|Tab|Home|End)/;

function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** Listens before anything else on the page, so no button, key or dialog needs a guard of its own. */
export function ignoreRepeats() {
  let last = { timeStamp: -Infinity };
  addEventListener("click", (event) => {
    if (!event.isTrusted || !event.detail || event.target.closest("input, select, label")) return;
    // A double tap is two single clicks to some browsers, so its time and place count too.
    const near = Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY) < SAME_PLACE_PX;
    const again = event.detail > 1 || (near && event.timeStamp - last.timeStamp < SAME_GESTURE_MS);
    last = event;
    if (again) swallow(event);
  }, true);
  addEventListener("keydown", (event) => {
    if (event.repeat && !TYPED(event) && !MOVES.test(event.key)) swallow(event);
  }, true);
}
