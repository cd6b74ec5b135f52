#include "node/bundles/inventory.h"

#include "node/bundles/bundle_file.h"
#include "node/trees/source_file.h"

namespace driftless {
namespace {

/// Writes the ids that `list` finds in each row of one of a space's tables, a page to a part.
void write_ids(Driver& driver, const SpaceId& space, Table SpaceTables::* table, BundleWriter& file,
               ProgressTracker& tracker,
               const std::function<void(ByteView, ByteView, Encoder&)>& list) {
  for (Interval<Bytes> left;;) {
    const auto rows =
        (driver.snapshot().space(space).tables().*table).first(limits::rows_per_lock, left);
    if (rows.empty()) {
      return;
    }
    Encoder ids;
    for (const auto& [key, row] : rows) {
      list(key, row, ids);
    }
    for (ByteView rest = ids.view(); !rest.empty();) {
      const ByteView part = rest.substr(0, limits::bundle_part_bytes);
      file.write(BundlePart::ids, part);
      rest.remove_prefix(part.size());
    }
    left.begin = just_after(rows.back().first);
    tracker.advance(rows.size(), 0);
  }
}

bool can_serve(Driver& driver, const SpaceId& space, ByteView hash, const ContentRow& row) {
  return row.location &&
         (row.location->kind != Location::Kind::lent ||
          driver.snapshot().space(space).content().can_serve(Hash::from_bytes(hash)));
}

Interests interests_of(const Space& space) {
  const Ranges readable = space.rights().readable;
  return {.node = space.store().node_id(),
          .salt = id_cast<Digest>(space.store().environment().random.seed()),
          .follows = space.config().follows() & readable,
          .selects = space.selects() & readable,
          .links = space.config().links};
}

}  // namespace

Bytes Interests::encode() const {
  Encoder out;
  encode_ranges(out.id(node).id(salt), follows);
  encode_ranges(out, selects);
  return out.byte(links).take();
}

Interests Interests::decode(ByteView bytes) {
  Decoder in(bytes, "inventory");
  Interests interests{in.id<NodeId>(), in.id<Digest>(), decode_ranges(in), decode_ranges(in),
                      in.byte()};
  in.finish();
  return interests;
}

Inventory::Inventory(ByteView file, const SpaceId& space) {
  BundleReader reader(source_of(file), BundlePart::inventory, space);
  if (reader.next() != BundlePart::interests) {
    reader.refuse("it does not say what the node wants");
  }
  interests_ = Interests::decode(reader.body());
  for (BundlePart part = reader.next(); part != BundlePart::end; part = reader.next()) {
    if (part != BundlePart::ids) {
      reader.refuse("a part is out of place");
    }
    for (Decoder in(reader.body(), "inventory"); !in.done();) {
      ids_.push_back(in.fixed64());
    }
  }
  std::ranges::sort(ids_);
}

bool Inventory::has(ByteView id) const {
  return !ids_.empty() && std::ranges::binary_search(ids_, short_hash(interests_.salt, id));
}

BundleInfo export_inventory(Driver& driver, SpaceId space, const Sink& sink,
                            const Patience& patience) {
  driver.finish_work(space);
  const Interests interests = interests_of(StoreLock(driver).space(space));
  ProgressTracker tracker(patience);
  BundleWriter file(sink, BundlePart::inventory, space);
  file.write(BundlePart::interests, interests.encode());
  BundleInfo info;
  write_ids(driver, space, &SpaceTables::index, file, tracker,
            [&](ByteView position, ByteView row, Encoder& ids) {
              RowOutline(position, row).for_each_id([&](const EntryId& id) {
                ids.fixed64(short_hash(interests.salt, id.bytes()));
                info.entries += is_control(position) ? 0U : 1U;
              });
            });
  write_ids(driver, space, &SpaceTables::content, file, tracker,
            [&](ByteView hash, ByteView row, Encoder& ids) {
              if (can_serve(driver, space, hash, ContentRow::decode(row))) {
                ids.fixed64(short_hash(interests.salt, hash));
                ++info.blobs;
              }
            });
  info.bytes = file.finish();
  return info;
}

}  // namespace driftless
