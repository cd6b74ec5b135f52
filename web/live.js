// What the page knows of the node: polled totals, and the open space's events.
import { follow, get } from "./api.js";

/**
 * @typedef {import("./api.js").FeedEvent} FeedEvent
 * @typedef {import("./api.js").Space} Space
 * @typedef {{time: number, up: number, down: number}} Sample In milliseconds and bytes a second.
 * @typedef {{element: HTMLElement, update: (space: Space) => unknown}} View
 */

const chartSeconds = 60;
const activityRows = 7;
/** Progress events may be lost, so one that is not renewed in this time is forgotten. */
const progressMilliseconds = 5000;

export class Live {
  /** @type {import("./api.js").NodeInfo} */
  node = {
    node: "",
    name: "",
    version: "",
    listen: "",
    stored_bytes: 0,
    quota: 0,
    bytes_sent: 0,
    bytes_received: 0,
  };
  /** @type {Space[]} */
  spaces = [];
  /** @type {Sample[]} */
  samples = [];
  /** @type {(FeedEvent & {time: number})[]} Newest first. */
  activity = [];
  /** @type {Map<?string, FeedEvent & {time: number}>} */
  downloads = new Map();

  #sampled = { time: 0, node: this.node };
  #followed = "";
  #following = new AbortController();

  /** @param {() => void} changed Called when events have come. */
  constructor(changed) {
    this.changed = changed;
  }

  async poll() {
    const [node, { spaces }] = await Promise.all([get("node"), get("spaces")]);
    this.node = node;
    this.spaces = spaces;
    this.#sample(Date.now());
  }

  /**
   * A browser allows few connections to one host, so a hidden tab follows nothing.
   * @param {Space | undefined} space
   */
  follow(space) {
    const id = space && !document.hidden ? space.space : "";
    if (id === this.#followed) {
      return;
    }
    this.#followed = id;
    this.#following.abort();
    this.#following = new AbortController();
    this.activity = [];
    this.downloads.clear();
    if (space && id) {
      const since = space.seq - Math.min(space.changes, 2 * activityRows);
      const { signal } = this.#following;
      follow(id, since, signal, (events) => this.#receive(events, space.seq)).then(() => {
        // The node was restored, so the next call starts afresh.
        if (!signal.aborted) {
          this.#followed = "";
        }
      });
    }
  }

  /** @param {number} time */
  #sample(time) {
    const last = this.#sampled;
    const seconds = (time - last.time) / 1000;
    if (seconds < 0.9) {
      return;
    }
    this.#sampled = { time, node: this.node };
    if (last.time > 0) {
      const up = Math.max(0, this.node.bytes_sent - last.node.bytes_sent) / seconds;
      const down = Math.max(0, this.node.bytes_received - last.node.bytes_received) / seconds;
      this.samples.push({ time, up, down });
    }
    this.samples = this.samples.filter((sample) => time - sample.time <= chartSeconds * 1000);
    for (const [key, download] of this.downloads) {
      if (time - download.time > progressMilliseconds) {
        this.downloads.delete(key);
      }
    }
  }

  /** @param {FeedEvent[]} events @param {number} past Events up to here came at an unknown time. */
  #receive(events, past) {
    const now = Date.now();
    for (const event of events) {
      if (event.type === "progress") {
        this.downloads.set(event.key, { ...event, time: now });
      } else if (event.seq !== null || event.type.startsWith("peer-")) {
        this.downloads.delete(event.key);
        const time = event.seq !== null && event.seq <= past ? 0 : now;
        const others = this.activity.filter((old) => !event.key || old.key !== event.key);
        this.activity = [{ ...event, time }, ...others].slice(0, activityRows);
      }
    }
    if (events.length > 0) {
      this.changed();
    }
  }
}
