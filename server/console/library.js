// ---- The library: the stored meshes and scenes as thumbnails, and the stored skies.

const PAGE = 48;
const LARGEST_PAGE = 1000;
const THUMBNAIL = { width: 240, height: 180, format: "webp", background: "transparent", samples: 4, priority: 2 };

const shelves = {
  meshes: { toSubject: meshSubject, wanted: PAGE, cards: new Map() },
  scenes: { toSubject: sceneSubject, wanted: PAGE, cards: new Map() },
};
let listedStore = null; // what the status said of the store when it was last listed

// Thumbnails are fetched one at a time, and only in sight, so that they never crowd out the picture.
const inSight = new Set();
let fetchingThumbnails = false;

async function fetchThumbnails() {
  if (fetchingThumbnails) return;
  fetchingThumbnails = true;
  for (const card of inSight) {
    inSight.delete(card);
    sight.unobserve(card);
    try {
      const reply = await call(pathOf("render", { ...card.subject.geometry, ...THUMBNAIL }));
      await showBlob(card.firstChild, await reply.blob());
      card.classList.add("drawn");
    } catch (problem) {
      card.title += `: ${problem.message}`;
    }
  }
  fetchingThumbnails = false;
}

const sight = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) isIntersecting ? inSight.add(target) : inSight.delete(target);
  fetchThumbnails();
});

// A scene may have been edited since its thumbnail was drawn. If it has not, that costs a 304.
function chooseCard({ currentTarget: card }) {
  choose(card.subject);
  if (card.subject.scene) sight.observe(card);
}

function makeCard(shown) {
  const { mesh, scene, name } = shown;
  const size = scene ? plural(scene.instance_count, "instance") : plural(mesh.triangles || mesh.vertices, mesh.triangles ? "triangle" : "point");
  const card = element(
    "button",
    { type: "button", className: "card", title: name, subject: shown, onclick: chooseCard },
    element("img", { alt: "", draggable: false }),
    element("span", {}, name),
    element("small", { className: "faint" }, size),
  );
  sight.observe(card);
  return card;
}

function markChosen() {
  for (const card of $("library").querySelectorAll(".card")) card.ariaCurrent = card.subject.hash === subject?.hash;
}

async function listRecords(collection, wanted) {
  const records = [];
  let after;
  do {
    const page = await callForJson(pathOf(collection, { limit: Math.min(wanted - records.length, LARGEST_PAGE), after: after && JSON.stringify(after) }));
    records.push(...page[collection]);
    after = page.next;
  } while (after && records.length < wanted);
  return { records, hasMore: Boolean(after) };
}

// A card stays, with its thumbnail, for as long as its record and its name do.
async function listShelf(collection) {
  const shelf = shelves[collection];
  const thisListing = (shelf.listing = {});
  const { records, hasMore } = await listRecords(collection, shelf.wanted);
  if (thisListing !== shelf.listing) return;
  const earlier = shelf.cards;
  shelf.cards = new Map(
    records.map(shelf.toSubject).map((shown) => {
      const key = JSON.stringify(shown);
      return [key, earlier.get(key) ?? makeCard(shown)];
    }),
  );
  for (const [key, card] of earlier) {
    if (shelf.cards.has(key)) continue;
    sight.unobserve(card);
    inSight.delete(card);
    URL.revokeObjectURL(card.firstChild.src);
  }
  const showMore = () => {
    shelf.wanted += PAGE;
    listShelf(collection).catch(complain);
  };
  const more = hasMore ? [element("button", { type: "button", className: "more", onclick: showMore }, "More")] : [];
  $(collection).replaceChildren(...(records.length ? [...shelf.cards.values(), ...more] : [remark("None")]));
  markChosen();
}

function addSky({ id, shape: [height, width] }) {
  if (![...controls.sky.options].some((option) => option.value === id)) {
    controls.sky.append(new Option(recallName(id) ?? `${id.slice(0, 8)}, ${width} × ${height}`, id));
  }
}

async function listSkies() {
  const isPanorama = ({ shape }) => shape.length === 3 && shape[1] === 2 * shape[0] && [3, 4].includes(shape[2]);
  (await listRecords("arrays", LARGEST_PAGE)).records.filter(isPanorama).forEach(addSky);
}

function listLibrary() {
  for (const collection of Object.keys(shelves)) {
    listShelf(collection).catch((problem) => {
      $(collection).replaceChildren(remark(problem.message));
      if (problem.status !== 403) listedStore = null;
    });
  }
}

function followStore({ meshes, scenes, arrays, bytes }) {
  const now = { shelves: JSON.stringify([token, meshes, scenes, bytes]), skies: JSON.stringify([token, arrays]) };
  if (now.shelves !== listedStore?.shelves) listLibrary();
  if (now.skies !== listedStore?.skies) listSkies().catch(() => {});
  listedStore = now;
}
