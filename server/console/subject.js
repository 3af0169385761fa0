// ---- The subject: opening one, and what is known about it.

const MOST_PARTS = 200;
const MOST_TRIANGLES_CHECKED_UNASKED = 2e6;
const MOST_INSTANCES_SEARCHED_FOR_CLIPS = 10000;
const SAMPLE = {
  formula: "(sin(x)*cos(y) + sin(y)*cos(z) + sin(z)*cos(x))^2 + ((x*x + y*y + z*z) / 36)^12 / 8 - 0.125",
  domain: [-6.2, -6.2, -6.2, 6.2, 6.2, 6.2],
  resolution: 144,
  store: true,
};

let newestLoad = 0;
let checking = null;

async function check() {
  const { signal } = (checking = new AbortController());
  $("check").hidden = true;
  $("checks").replaceChildren(remark("Checking"));
  try {
    const found = await callForJson(pathOf("inspect", subject.geometry), { method: "POST", signal });
    const verdict = (sound, text) => element("span", { className: sound ? "good" : "bad" }, text);
    const flaws = (number) => verdict(number === 0, count(number));
    const facts = {
      Watertight: verdict(found.watertight, found.watertight ? "yes" : "no"),
      Oriented: verdict(found.oriented, found.oriented ? "yes" : "no"),
      Shells: count(found.shells),
      "Boundary edges": flaws(found.boundary_edges),
      "Non-manifold edges": flaws(found.nonmanifold_edges),
      "Degenerate triangles": flaws(found.degenerate),
      "Self-intersections": flaws(found.self_intersections),
    };
    $("checks").replaceChildren(element("dl", {}, ...definitions(facts)), element("small", { className: "faint" }, found.warning ?? ""));
  } catch (problem) {
    if (!signal.aborted) $("checks").replaceChildren(remark(problem.message));
  }
}

function describeMesh(mesh) {
  const size = mesh.bounds[1].map((end, axis) => Number((end - mesh.bounds[0][axis]).toPrecision(3)));
  const amount = mesh.triangles ? plural(mesh.triangles, "triangle") : plural(mesh.vertices, "point");
  const item = (text) => element("li", {}, text);
  const names = mesh.parts.slice(0, MOST_PARTS).map((part, number) => part.name || `Part ${number}`);
  const more = mesh.parts.length - names.length;
  $("warnings").replaceChildren(...mesh.warnings.map(item));
  $("part-count").textContent = `${plural(mesh.parts.length, "part")}, ${plural(mesh.materials ?? 0, "material")}`;
  $("parts").replaceChildren(...names.map(item), ...(more ? [item(`and ${count(more)} more`)] : []));
  $("checks").replaceChildren();
  $("check").hidden = !mesh.triangles;
  if (mesh.triangles && mesh.triangles <= MOST_TRIANGLES_CHECKED_UNASKED) check();
  return `${amount}, ${size.join(" × ")} ${mesh.unit ?? ""}`;
}

function showDependentControls() {
  controls.depth.hidden = !controls.cut.value;
  $("play").hidden = controls.time.hidden = !controls.animation.value;
}

// A scene has no pose without its clips, so it has no "none".
function offerClips(offered) {
  clips = offered;
  const options = clips.map((clip, number) => new Option(clip.name || `Clip ${number}`, number));
  controls.animation.replaceChildren(...(subject.mesh ? [new Option("none", "")] : []), ...options);
  controls.time.value = 0;
  $("clips").hidden = clips.length === 0;
  showDependentControls();
}

// The instances' clips play together, for as long as the longest.
async function offerSceneClip() {
  const asked = subject;
  const { instances } = await callForJson(`v1/scenes/${encodeURIComponent(asked.name)}`);
  const records = new Map();
  let duration = 0;
  for (const { mesh, animation } of instances.filter((instance) => "animation" in instance)) {
    if (!records.has(mesh)) records.set(mesh, await callForJson(`v1/meshes/${mesh}`));
    if (subject !== asked) return;
    const { animations } = records.get(mesh);
    const clip = animations.find(({ name }) => name === animation) ?? animations[animation];
    duration = Math.max(duration, clip.duration);
  }
  if (duration === 0) return;
  offerClips([{ name: "the scene's", duration }]);
  reframe();
}

function choose(chosen) {
  ++newestLoad;
  checking?.abort();
  setPlaying(false);
  subject = chosen;
  const { name, hash, mesh, scene } = subject;
  history.replaceState(null, "", hash);
  $("model").textContent = `${name}: ${mesh ? describeMesh(mesh) : plural(scene.instance_count, "instance")}`;
  $("details").hidden = !mesh;
  $("welcome").hidden = true;
  notify("");

  offerClips(mesh?.animations ?? []);
  markChosen();
  goHome();
  reframe();
  if (scene?.instance_count <= MOST_INSTANCES_SEARCHED_FOR_CLIPS) offerSceneClip().catch(complain);
}

// `fetched` gives what `use` takes. Only the newest load is used.
async function load(name, doing, fetched, use) {
  const thisLoad = ++newestLoad;
  notify(doing);
  try {
    const record = await fetched;
    if (thisLoad === newestLoad) await use(record);
  } catch (problem) {
    if (thisLoad === newestLoad) notify(`${name}: ${problem.message}`, "bad");
  }
}

const chooseAs = (name) => (mesh) => {
  rememberName(mesh.id, name);
  choose(meshSubject(mesh));
  listLibrary();
};

const lightWith = (name) => (array) => {
  rememberName(array.id, name);
  addSky(array);
  controls.sky.value = array.id;
  notify("");
  redraw();
};

function upload(file) {
  if (file?.size > limits.max_upload) {
    notify(`${file.name} has ${bytes(file.size)}; the limit is ${bytes(limits.max_upload)} (max-upload)`, "bad");
  } else if (file) {
    const isSky = /\.(hdr|exr)$/i.test(file.name);
    const stored = callForJson(pathOf(isSky ? "arrays" : "meshes", { ttl: KEEP_SECONDS }), { method: "POST", body: file });
    load(file.name, `Uploading ${file.name}`, stored, (isSky ? lightWith : chooseAs)(file.name));
  }
}

function makeSample() {
  const body = JSON.stringify({ ...SAMPLE, ttl: KEEP_SECONDS });
  load("Gyroid", "Meshing a formula", callForJson("v1/tessellate/isosurface", { method: "POST", body }), chooseAs("Gyroid"));
}

// The address names the subject, so that a reload or a link shows it again.
function reopen() {
  if (location.hash === subject?.hash) return;
  const id = /^#([0-9a-f]+)$/.exec(location.hash)?.[1];
  const name = new URLSearchParams(location.hash.slice(1)).get("scene");
  if (id) {
    load(id.slice(0, 8), "Opening", callForJson(`v1/meshes/${id}`), (mesh) => choose(meshSubject(mesh)));
  } else if (name) {
    load(name, "Opening", callForJson(`v1/scenes/${encodeURIComponent(name)}`), ({ instances, camera }) =>
      choose(sceneSubject({ name, camera, instance_count: instances.length })),
    );
  }
}
