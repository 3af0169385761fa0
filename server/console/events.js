// ---- Events

const DEGREES_PER_PIXEL = 0.4;
const PLAY_MILLISECONDS = 1000 / 30;

function handle(target, type, listener) {
  const handler = (event) => {
    event.preventDefault();
    listener(event);
  };
  target.addEventListener(type, handler, { passive: false });
}

handle($("sign-in"), "submit", () => useToken($("token").value.trim()));
handle($("sign-out"), "click", () => useToken(null));
handle($("open"), "click", () => $("file").click());
handle($("file"), "change", ({ target }) => {
  upload(target.files[0]);
  target.value = "";
});
handle($("sample"), "click", makeSample);
handle(document, "dragover", () => $("stage").classList.add("awaiting-drop"));
handle(document, "dragleave", () => $("stage").classList.remove("awaiting-drop"));
handle(document, "drop", (event) => {
  $("stage").classList.remove("awaiting-drop");
  upload(event.dataTransfer.files[0]);
});

handle($("controls"), "input", ({ target }) => {
  if (target === $("file")) return;
  notify("");
  showDependentControls();
  if (target === controls.animation) controls.time.value = 0;
  if (target === controls.animation || target === controls.time) setPlaying(target === controls.animation && chosenClip());
  if (target === controls.up) orbit ??= HOME;
  target === controls.animation || target === controls.up ? reframe() : redraw();
});
handle($("play"), "click", () => {
  setPlaying(playingSince === null);
  redraw();
});
handle($("reset"), "click", () => {
  goHome();
  redraw();
});
handle($("download"), "click", download);
handle($("check"), "click", check);
handle($("copy"), "click", () => {
  // navigator.clipboard is missing on plain HTTP beyond localhost, which is how many nodes are reached.
  getSelection().selectAllChildren($("curl"));
  if (document.execCommand("copy")) $("copy").textContent = "Copied";
});

const grips = new Map(); // where each pointer was last, while it drags. Two of them pinch
handle($("picture"), "pointerdown", (event) => {
  $("stage").focus({ focusVisible: false, preventScroll: true });
  $("picture").setPointerCapture(event.pointerId);
  grips.set(event.pointerId, event);
});
handle($("picture"), "lostpointercapture", (event) => grips.delete(event.pointerId));
handle($("picture"), "pointermove", (event) => {
  const grip = grips.get(event.pointerId);
  if (!grip) return;
  const other = [...grips.values()].find((each) => each !== grip);
  const span = (from) => Math.hypot(from.clientX - other.clientX, from.clientY - other.clientY) || 1;
  const [turn, tilt] = [grip.clientX - event.clientX, event.clientY - grip.clientY].map((pixels) => pixels * DEGREES_PER_PIXEL);
  move(other ? { zoom: span(event) / span(grip) } : { turn, tilt });
  grips.set(event.pointerId, event);
});
handle($("picture"), "wheel", (event) => move({ zoom: Math.exp(-event.deltaY / 1000) }));

const KEYS = {
  ArrowLeft: { turn: 10 },
  ArrowRight: { turn: -10 },
  ArrowUp: { tilt: -10 },
  ArrowDown: { tilt: 10 },
  "+": { zoom: 1.2 },
  "-": { zoom: 1 / 1.2 },
};
$("stage").addEventListener("keydown", (event) => {
  if (subject && KEYS[event.key] && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    move(KEYS[event.key]);
  }
});

addEventListener("hashchange", reopen);
new ResizeObserver(redraw).observe($("stage"));
setInterval(playFrame, PLAY_MILLISECONDS);
poll();
reopen();
