// One end of a Hyperdrive transfer over a plain loopback socket.
// Usage: peer.mjs serve|fetch STORE FOLDER PORT KEY_FILE
import { once } from "node:events";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";

import Corestore from "corestore";
import Hyperdrive from "hyperdrive";
import Localdrive from "localdrive";

const [role, storePath, folderPath, port, keyPath] = process.argv.slice(2);
const store = new Corestore(storePath);
const folder = new Localdrive(folderPath);

function replicate(drive, socket, dialled) {
  socket.setNoDelay(true);
  pipeline(socket, drive.replicate(dialled), socket, () => {});
}

/** Imports the folder, and writes the drive's key once peers can connect. */
async function serve() {
  const drive = new Hyperdrive(store);
  await folder.mirror(drive, { batch: true }).done();
  const server = createServer((socket) => replicate(drive, socket, false));
  await once(server.listen(Number(port), "127.0.0.1"), "listening");
  writeFileSync(`${keyPath}.new`, drive.key);
  renameSync(`${keyPath}.new`, keyPath);
}

/** Mirrors the drive into the folder, and prints the seconds from the dial to the last file. */
async function fetch() {
  const drive = new Hyperdrive(store, readFileSync(keyPath));
  await drive.ready();
  const start = performance.now();
  const socket = connect(Number(port), "127.0.0.1");
  replicate(drive, socket, true);
  await drive.update({ wait: true });
  // Asking for the whole index at once is faster than walking it a node at a time.
  await drive.core.download({ start: 0, end: drive.core.length }).done();
  await drive.mirror(folder).done();
  console.log((performance.now() - start) / 1000);
  await drive.close();
  socket.destroy();
}

await { serve, fetch }[role]();
