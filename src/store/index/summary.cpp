#include "store/index/summary.h"

#include <bit>
#include <cstring>

#include "base/codec.h"

namespace driftless {
namespace {

static_assert(std::endian::native == std::endian::little,
              "lanes are hashed and stored as they lie");

using Lanes = std::array<std::uint16_t, Summary::lanes>;

Lanes lanes_of(const EntryId& id) {
  Lanes lanes;
  expand(id_cast<Digest>(id), std::as_writable_bytes(std::span(lanes)));
  return lanes;
}

/// `terms` is a copy so that the compiler, knowing that nothing overlaps, uses vector code.
void add_lanes(Lanes& sum, const Lanes terms) {
  for (std::size_t i = 0; i < sum.size(); ++i) {
    sum[i] = static_cast<std::uint16_t>(sum[i] + terms[i]);
  }
}

Lanes negated(Lanes lanes) {
  for (auto& lane : lanes) {
    lane = static_cast<std::uint16_t>(-lane);
  }
  return lanes;
}

ByteView bytes_of(const Lanes& lanes) {
  return {reinterpret_cast<const char*>(lanes.data()), sizeof lanes};
}

}  // namespace

void Summary::add(const EntryId& id) {
  ++entries;
  add_lanes(sum, lanes_of(id));
}

void Summary::remove(const EntryId& id) {
  --entries;
  add_lanes(sum, negated(lanes_of(id)));
}

Summary& Summary::operator+=(const Summary& other) {
  entries += other.entries;
  keys += other.keys;
  conflicts += other.conflicts;
  add_lanes(sum, other.sum);
  return *this;
}

Summary& Summary::operator-=(const Summary& other) {
  entries -= other.entries;
  keys -= other.keys;
  conflicts -= other.conflicts;
  add_lanes(sum, negated(other.sum));
  return *this;
}

Digest Summary::fingerprint(const Digest& salt) const {
  return blake3({salt.bytes(), Encoder().fixed64(entries).view(), bytes_of(sum)});
}

Bytes Summary::encode() const {
  return Encoder().varint(entries).varint(keys).varint(conflicts).raw(bytes_of(sum)).take();
}

Summary Summary::decode(ByteView bytes) {
  Decoder in(bytes, "tree summary");
  Summary summary{.entries = in.varint(), .keys = in.varint(), .conflicts = in.varint()};
  std::memcpy(summary.sum.data(), in.raw(sizeof summary.sum).data(), sizeof summary.sum);
  in.finish();
  return summary;
}

}  // namespace driftless
