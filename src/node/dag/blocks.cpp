#include "node/dag/blocks.h"

#include <unordered_set>

#include "base/fail.h"
#include "model/ipld/car_manifest.h"
#include "model/ipld/links.h"
#include "node/dag/car_import.h"
#include "node/dag/dag_walk.h"
#include "node/describe.h"
#include "node/entries/blob_reader.h"
#include "node/entries/change_batch.h"

namespace driftless {
namespace {

/// Bytes that match their hash and do not parse are a block without links, as in the store.
Links lenient_links(Codec codec, ByteView block) {
  try {
    return links_of(codec, block);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

BlockInfo put_block(Driver& driver, SpaceId space, const std::string& bytes,
                    const BlockOptions& options) {
  if (bytes.size() > limits::block_bytes) {
    fail(ErrorCode::invalid, "a block can have at most {} bytes, and this has {}",
         limits::block_bytes, bytes.size());
  }
  const Cid cid{parse_codec(options.codec), Hash::of(parse_hash_kind(options.hash), bytes)};
  const Links links = links_of(cid.codec, bytes);
  if (options.key.empty()) {
    Staging staging(driver, space);
    staging.add(cid.hash, bytes);
    staging.hold();
  } else {
    const WriteOptions quiet{.describe = false};
    ProgressTracker tracker(quiet.patience);
    ChangeBatch batch(driver, space, quiet, tracker);
    batch.add_block({.key = options.key, .if_heads = options.if_heads}, cid, bytes);
    batch.commit();
  }
  driver.sync();
  return {cid.text(), links.count};
}

BlockInfo read_block(Driver& driver, SpaceId space, const std::string& cid, const Sink& sink,
                     const Patience& patience) {
  const Cid parsed = Cid::parse(cid);
  Bytes block;
  const Sink tee = [&](ByteView piece) {
    if (has_links(parsed.codec) && block.size() <= limits::block_bytes) {
      block += piece;
    }
    sink(piece);
  };
  ProgressTracker tracker(patience);
  BlobReader(driver, {.space = space, .hash = parsed.hash, .what = "block " + parsed.text()}, tee,
             tracker)
      .run();
  return {parsed.text(), lenient_links(parsed.codec, block).count};
}

DagInfo import_car(Driver& driver, SpaceId space, const std::string& key, const Source& source,
                   const std::string& root, const Patience& patience) {
  const WriteOptions options{.skip_unchanged = true, .describe = false};
  ProgressTracker tracker(patience);
  ChangeBatch batch(driver, space, options, tracker);
  batch.check({.key = key});

  DagInfo dag = CarImport(driver, space, source, tracker).run(root);
  batch.add({{.key = key, .kind = Change::Kind::cid, .data = dag.root}});
  batch.commit();
  driver.finish_work(space);
  driver.sync();
  return dag;
}

DagInfo export_car(Driver& driver, SpaceId space, const std::string& key, const Sink& sink,
                   const Patience& patience) {
  const Entry entry = live_row(driver.snapshot().space(space), key).slots.front().entry;
  const Cid root = entry.cid.value();
  ProgressTracker tracker(patience);
  const auto read = [&](const Cid& cid) {
    return entry.is_inline() ? entry.value : held_block(driver, space, cid, tracker);
  };

  // A manifest stands for the header of the file that was imported, and is not written itself.
  const auto first = root.codec == Codec::dag_cbor ? read(root) : std::nullopt;
  const auto manifest = first ? CarManifest::decode(*first) : std::nullopt;
  std::unordered_set<Bytes> unwritten;
  if (manifest) {
    unwritten.insert(manifest->pages.begin(), manifest->pages.end());
    unwritten.insert(binary_cid(root));
  }
  CarWriter car(sink, manifest ? manifest->roots : std::vector{binary_cid(root)});

  DagInfo dag{.root = root.text()};
  const auto write = [&](ByteView link, ByteView block) {
    if (unwritten.contains(Bytes(link))) {
      return;
    }
    if (!AnyCid::from_link(link).is_identity()) {
      car.write(link, block);
      ++dag.blocks;
      tracker.advance(1, 0);
    } else if (!block.empty() && link.size() + block.size() <= limits::block_bytes) {
      car.write(link, block);
    }
  };
  dag.missing = DagWalk{read, write}.run(root);
  return dag;
}

}  // namespace driftless
