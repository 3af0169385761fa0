// ---- The view: from the controls to a request, and from its reply to the screen.

const HOME = { azimuth: 35, elevation: 24, zoom: 1 };
const FOV = 40;
const MARGIN = 1.05; // for the elevations between those that are measured
const DRAFT_MILLISECONDS = 50;
const STILL_MILLISECONDS = 200;
const PATH_SAMPLES = [4, 16, 64, 256, 1024];
const LONGEST_REFINEMENT_MILLISECONDS = 60000;
const FILM = { side: 640, fps: 24, turnFrames: 48, mostFrames: 240 };

const controls = $("controls").elements;
const radians = (degrees) => (degrees * Math.PI) / 180;
const dot = (a, b) => a.reduce((sum, value, axis) => sum + value * b[axis], 0);

let subject = null;
let clips = []; // of the subject, each with a `name` and a `duration`
let framing = null; // of the subject; see measure
let orbit = null; // or null for a scene's own camera
let samples = PATH_SAMPLES[0]; // of the path-traced picture that is shown, or is the first to come

const chosenClip = () => clips[controls.animation.value];
// A scene's instances name their own animations.
const chosenAnimation = () => (subject.mesh ? controls.animation.value : undefined);

// The server fits each picture anew, which would make the model swell as it turns or moves. So it is asked
// once where it would stand at several elevations, and the camera stays at the furthest of those distances.
async function measure() {
  const stand = async (azimuth, elevation) => {
    const camera = { "camera.azimuth": azimuth, "camera.elevation": elevation, "camera.up": controls.up.value };
    const film = chosenClip() ? { animation: chosenAnimation(), frames: Math.min(16, limits.max_frames) } : {};
    const query = { ...subject.geometry, ...camera, ...film, width: 16, height: 16, format: "json", fields: "pose" };
    const rows = (await callForJson(pathOf("render", query))).pose.flat(2);
    return { eye: [rows[3], rows[7], rows[11]], forward: [rows[2], rows[6], rows[10]] };
  };
  const stands = await Promise.all([[HOME.azimuth, HOME.elevation], [0, 0], [0, 90], [90, 50], [0, -50]].map((at) => stand(...at)));
  const [home, level, above, sun] = stands;
  // Those two look at the target at right angles to each other.
  const drop = dot(level.eye.map((value, axis) => value - above.eye[axis]), above.forward);
  const centre = above.eye.map((value, axis) => value + drop * above.forward[axis]);
  const distance = MARGIN * Math.max(...stands.map(({ eye }) => Math.hypot(...eye.map((value, axis) => value - centre[axis]))));
  const places = clamp(Math.ceil(4 - Math.log10(distance)), 0, 100);
  const round = (value) => Number(value.toFixed(places));
  return { target: centre.map(round), distance, round, forward: home.forward, sunlight: sun.forward };
}

function cameraParameters(aspect) {
  if (!orbit) return {};
  // The field of view is vertical, so an upright picture needs a wider one.
  const fov = (Math.atan(Math.tan(radians(FOV / 2)) / aspect) * 360) / Math.PI;
  return {
    "camera.azimuth": Number(orbit.azimuth.toFixed(1)),
    "camera.elevation": Number(orbit.elevation.toFixed(1)),
    "camera.distance": Number((framing.distance / orbit.zoom).toPrecision(4)),
    "camera.target": framing.target,
    "camera.fov": aspect < 1 ? Number(fov.toFixed(1)) : undefined,
    "camera.up": controls.up.value,
  };
}

function skyParameters() {
  const sky = controls.sky.value;
  if (sky === "sunny") {
    const direction = framing.sunlight.map((value) => Number(value.toFixed(2)));
    return { environment: "8c9fbd", lights: JSON.stringify([{ type: "sun", direction, intensity: 3, size: 2 }]) };
  }
  return { environment: sky, background: sky.length > 16 ? "environment" : "transparent" };
}

// The side that faces the first view is cut away.
function cutPlane() {
  if (!controls.cut.value) return undefined;
  const axis = Number(controls.cut.value);
  const { mesh } = subject;
  const hasItsBounds = mesh && !(mesh.plates > 1) && !chosenClip();
  const reach = hasItsBounds ? (mesh.bounds[1][axis] - mesh.bounds[0][axis]) / 2 : framing.distance * Math.sin(radians(FOV / 2));
  const side = framing.forward[axis] > 0 ? -1 : 1;
  const offset = side * framing.target[axis] + (1 - 2 * controls.depth.value) * reach;
  return [...[0, 1, 2].map((each) => (each === axis ? side : 0)), framing.round(offset)];
}

function viewParameters(scale = devicePixelRatio) {
  const { clientWidth, clientHeight } = $("stage");
  const pixels = Math.min(scale, limits.max_image_side / Math.max(clientWidth, clientHeight));
  const shading = controls.shading.value;
  return {
    ...subject.geometry,
    width: Math.max(1, Math.floor(clientWidth * pixels)),
    height: Math.max(1, Math.floor(clientHeight * pixels)),
    ...cameraParameters(clientWidth / clientHeight),
    background: "transparent",
    ...skyParameters(),
    shading,
    samples: shading === "path" ? samples : undefined,
    edges: controls.edges.value,
    ground: controls.ground.checked ? "shadow" : undefined,
    clip: cutPlane(),
    animation: chosenAnimation(),
    time: chosenClip() && Number((controls.time.value * chosenClip().duration).toFixed(3)),
  };
}

const withoutPaths = (parameters) => (parameters.shading === "path" ? { ...parameters, shading: "", samples: "" } : parameters);

function showCommand() {
  const address = new URL(pathOf("render", viewParameters()), location.href).href.replaceAll("'", "%27");
  $("curl").textContent = `curl ${token ? '-H "Authorization: Bearer $TOKEN" ' : ""}'${address}' -o view.png`;
  $("copy").textContent = "Copy";
}

// ---- Drawing

let draftScale = 0.5;
let wanted = null; // "draft" or "final": what to draw once the present picture has come
let drawing = false;
let finishing = null; // aborts the final picture, and the server then drops it
let settling;
let playingSince = null; // when the clip was last at its start

// Gives the milliseconds that it took.
async function show(parameters, signal) {
  const path = pathOf("render", parameters);
  const began = performance.now();
  const reply = await call(path, { cache: "no-store", signal });
  await showBlob($("picture"), await reply.blob());
  $("picture").hidden = false;
  $("picture").dataset.path = path;

  const took = performance.now() - began;
  const computed = Number(/compute;dur=([\d.]+)/.exec(reply.headers.get("Server-Timing"))?.[1]);
  const traced = parameters.shading === "path" ? `${count(parameters.samples)} samples, ` : "";
  $("timing").textContent = `${traced}${computed.toFixed(1)} ms on ${reply.headers.get("Facetd-Device")}, ${took.toFixed(0)} ms in all`;
  return took;
}

async function showDraft() {
  const took = await show({ ...withoutPaths(viewParameters(draftScale * devicePixelRatio)), samples: 1 });
  draftScale = clamp(draftScale * (DRAFT_MILLISECONDS / took) ** 0.25, 0.25, 1);
}

async function showFinal() {
  const { signal } = (finishing = new AbortController());
  if (controls.shading.value !== "path") return show(viewParameters(), signal);
  for (const next of PATH_SAMPLES) {
    const took = await show({ ...viewParameters(), samples: next }, signal);
    if (signal.aborted) return;
    samples = next;
    showCommand();
    if (4 * took > LONGEST_REFINEMENT_MILLISECONDS) return;
  }
}

// One request at a time, always for the newest view, so a slow server falls behind by no more than a picture.
async function draw(quality) {
  if (!framing) return;
  samples = PATH_SAMPLES[0];
  showCommand();
  wanted = quality;
  finishing?.abort();
  if (drawing) return;
  drawing = true;
  while (wanted && framing) {
    const next = wanted === "draft" ? showDraft : showFinal;
    wanted = null;
    $("stage").ariaBusy = next === showFinal;
    await next().catch((problem) => {
      complain(problem);
      if (problem.name !== "AbortError") setPlaying(false);
    });
  }
  $("stage").ariaBusy = drawing = false;
}

// A draft now, and the final picture once the view is still.
function redraw() {
  draw("draft");
  clearTimeout(settling);
  settling = setTimeout(() => playingSince === null && draw("final"), STILL_MILLISECONDS);
}

function move({ turn = 0, tilt = 0, zoom = 1 }) {
  const from = orbit ?? HOME;
  orbit = {
    azimuth: (((from.azimuth + turn) % 360) + 360) % 360,
    elevation: clamp(from.elevation + tilt, -90, 90),
    zoom: clamp(from.zoom * zoom, 0.2, 50),
  };
  redraw();
}

function goHome() {
  orbit = subject?.scene?.camera ? null : HOME;
}

let newestFraming = 0;

async function reframe() {
  if (!subject) return;
  const thisFraming = ++newestFraming;
  framing = null;
  finishing?.abort();
  try {
    const measured = await measure();
    if (thisFraming !== newestFraming) return;
    framing = measured;
    $("command").hidden = false;
    redraw();
  } catch (problem) {
    if (thisFraming !== newestFraming) return;
    $("picture").hidden = $("command").hidden = true;
    complain(problem);
  }
}

// ---- Clips

const clipMilliseconds = () => Math.max(1000 * chosenClip().duration, 1);

function setPlaying(playing) {
  playingSince = playing ? performance.now() - controls.time.value * clipMilliseconds() : null;
  $("play").textContent = playing ? "Pause" : "Play";
}

// The clip keeps its own speed, and shows as many frames as the server can draw.
function playFrame() {
  if (playingSince === null || document.hidden) return;
  controls.time.value = ((performance.now() - playingSince) / clipMilliseconds()) % 1;
  draw("draft");
}

// ---- Downloads

function downloadParameters(kind) {
  if (kind !== "film") {
    const view = viewParameters();
    return { ...view, format: kind, ...(kind === "jpeg" && view.background === "transparent" && { background: "" }) };
  }
  const scale = Math.min(1, FILM.side / Math.max($("stage").clientWidth, $("stage").clientHeight));
  const frames = chosenClip() ? Math.round(chosenClip().duration * FILM.fps) : FILM.turnFrames;
  const most = Math.min(FILM.mostFrames, limits.max_frames);
  return { ...withoutPaths(viewParameters(scale)), format: "webp", frames: clamp(frames, 2, most), time: "" };
}

async function download() {
  if (!framing) return;
  const parameters = downloadParameters($("kind").value);
  const name = `${subject.name.replace(/\.\w+$/, "")}.${parameters.format}`;
  Object.assign($("download"), { disabled: true, textContent: "Drawing" });
  try {
    const href = URL.createObjectURL(await (await call(pathOf("render", parameters))).blob());
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  } catch (problem) {
    complain(problem);
  }
  Object.assign($("download"), { disabled: false, textContent: "Download" });
}
