// A space at a glance: counts, peers, traffic, downloads and recent changes.
import { trafficChart } from "./chart.js";
import { card, h, icon, note, redraw } from "./dom.js";
import { bytes, count, nameOf, when } from "./format.js";
import { peerMap } from "./peer-map.js";

/**
 * @typedef {import("./api.js").FeedEvent} FeedEvent
 * @typedef {import("./api.js").Space} Space
 */

const downloadRows = 5;

/** @param {Space} space */
function tiles(space) {
  const connected = space.peers.filter((peer) => peer.connected).length;
  const access = space.owner
    ? "you own this space"
    : space.writable
      ? "you can write"
      : "read only";
  const missing = space.missing ? `${bytes(space.missing_bytes)} to come` : "all selected is here";
  const conflicts = space.conflicts ? "every version is kept" : "nothing to settle";
  return [
    { tab: "keys", label: "Keys", number: space.keys, detail: access },
    { tab: "members", label: "Peers", number: connected, detail: "connected now" },
    { tab: "missing", label: "Missing", number: space.missing, detail: missing },
    { tab: "conflicts", label: "Conflicts", number: space.conflicts, detail: conflicts },
  ].map((tile) => ({ ...tile, href: `#/${space.space}/${tile.tab}` }));
}

/** @param {Space} space */
function warnings({ stopped, shared_identity }) {
  const all = [];
  if (stopped) {
    all.push(`Syncing has stopped (${stopped}). 'driftless space resume' starts it.`);
  }
  if (shared_identity) {
    all.push(
      "Another running node has the same identity. " +
        "Stop one of the two, and run 'driftless id renew' there.",
    );
  }
  return all;
}

/** @param {FeedEvent} event @returns {[import("./dom.js").IconName, string]} */
function describe(event) {
  if (event.type.startsWith("insert-") && event.entry !== event.winner) {
    if (!event.live) {
      return ["cross", "deleted"];
    }
    return ["down", event.deleted ? "kept, as an edit beat a delete" : "another version wins"];
  }
  switch (event.type) {
    case "voided":
      return ["cross", "a revoked member's version was removed"];
    case "peer-up":
      return ["link", "connected"];
    case "peer-down":
      return ["cross", "disconnected"];
    case "content-ready":
      return ["check", `fetched, ${bytes(event.size)}`];
    case "insert-local":
      return event.deleted ? ["cross", "deleted here"] : ["pen", "written here"];
    default:
      return event.deleted ? ["cross", "deleted by a peer"] : ["down", "written by a peer"];
  }
}

/** @param {FeedEvent & {time: number}} event @param {Space} space */
function activityRow(event, space) {
  const [symbol, text] = describe(event);
  const peer = space.peers.find((each) => each.node === event.peer) ?? { node: event.peer };
  return h(
    "li",
    {},
    icon(symbol),
    h("span", { class: "name" }, event.key ?? nameOf(peer)),
    h("small", {}, text),
    h("small", { class: "wide" }, event.time > 0 ? when(event.time * 1000) : "earlier"),
  );
}

/** @param {FeedEvent} event */
function downloadRow({ key, done, size }) {
  return h(
    "li",
    { class: "download" },
    h("span", { class: "name" }, key ?? "linked content"),
    h("small", {}, `${bytes(done)} of ${bytes(size)}`),
    h("progress", { value: done, max: Math.max(size, 1) }),
  );
}

/** @param {import("./live.js").Live} live @returns {import("./live.js").View} */
export function overview(live) {
  const alerts = h("div", { class: "stack", role: "alert" });
  const counts = h("div", { class: "tiles" });
  const map = peerMap();
  const chart = trafficChart();
  const downloads = h("ul", { class: "list" });
  const activity = h("ul", { class: "list activity" });
  const cards = h(
    "div",
    { class: "columns" },
    card("Peers", map.element),
    card("Traffic, all spaces", chart.element),
    card("Downloads", downloads),
    card("Recent changes", activity),
  );
  return {
    element: h("div", { class: "stack" }, alerts, counts, cards),
    update(space) {
      alerts.hidden = warnings(space).length === 0;
      redraw(alerts, warnings(space), () =>
        warnings(space).map((text) => card("Needs attention", note(text))),
      );
      redraw(counts, tiles(space), () =>
        tiles(space).map(({ href, label, number, detail }) =>
          h(
            "a",
            { class: "card tile", href },
            h("h2", {}, label),
            h("strong", {}, count(number)),
            h("small", {}, detail),
          ),
        ),
      );
      map.update(live.node, space.peers);
      chart.update(live.samples);
      const running = [...live.downloads.values()].slice(0, downloadRows);
      const idle = space.missing ? "Waiting for content. Missing says why." : "Nothing to fetch.";
      redraw(downloads, [running, idle], () =>
        running.length ? running.map(downloadRow) : [h("li", {}, note(idle))],
      );
      redraw(activity, live.activity, () =>
        live.activity.length
          ? live.activity.map((event) => activityRow(event, space))
          : [h("li", {}, note("Changes appear here as they happen."))],
      );
    },
  };
}
