// Numbers, times and names, for people.

/** @param {number} number */
export const count = (number) => number.toLocaleString("en");

/** @param {number} number @param {string} noun */
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} amount */
export function bytes(amount) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB"];
  let unit = 0;
  for (; amount >= 999.5 && unit < units.length - 1; unit++) {
    amount /= 1000;
  }
  return `${amount.toFixed(unit > 0 && amount < 9.95 ? 1 : 0)} ${units[unit]}`;
}

/**
 * A writer's clock may be anywhere, even past what Date can hold.
 * @param {number} microseconds
 */
export function when(microseconds) {
  const date = new Date(microseconds / 1000);
  if (Number.isNaN(date.getTime())) {
    return "far in the future";
  }
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], today ? { timeStyle: "medium" } : { dateStyle: "medium" });
}

/** @param {{name?: string, node: ?string, address?: string}} who */
export const nameOf = (who) => who.name || who.node?.slice(0, 8) || who.address || "a peer";

/**
 * What is known here; a peer may have more.
 * @param {import("./api.js").Space} space
 */
export function stateOf(space) {
  if (space.revoked) {
    return { text: "Access revoked", tone: "bad" };
  }
  if (space.stopped) {
    return { text: "Stopped by an error", tone: "bad" };
  }
  if (space.shared_identity) {
    return { text: "Identity used twice", tone: "bad" };
  }
  if (space.left) {
    return { text: "Paused", tone: "" };
  }
  if (space.missing > 0) {
    return { text: `${count(space.missing)} to fetch`, tone: "warn" };
  }
  return space.peers.some((peer) => peer.connected)
    ? { text: "Connected, nothing missing", tone: "good" }
    : { text: "No peer connected", tone: "" };
}
