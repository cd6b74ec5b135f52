// The rows about content, and a space's totals.
#include <algorithm>

#include "store/rows.h"

namespace driftless {
namespace {

void encode_target(Encoder& out, const Cid& target) {
  target.hash.encode(out);
  out.byte(static_cast<std::uint8_t>(codec_index(target.codec)));
}

Codec decode_codec(Decoder& in) {
  const std::uint8_t index = in.byte();
  if (index >= counted_codecs.size()) {
    in.refuse("it names an unknown codec");
  }
  return counted_codecs[index];
}

Cid decode_target(Decoder& in) {
  const Hash hash = Hash::decode(in);
  return {.codec = decode_codec(in), .hash = hash};
}

/// The plain numbers of `Totals`, in the order in which they are stored.
constexpr std::array total_fields = {
    &Totals::epoch,         &Totals::seq,           &Totals::last_want,  &Totals::want_floor,
    &Totals::missing,       &Totals::missing_bytes, &Totals::held_bytes, &Totals::stashed,
    &Totals::stashed_bytes, &Totals::growing,       &Totals::shrinking,  &Totals::voiding};

}  // namespace

std::uint64_t ContentRow::kept() const {
  std::uint64_t total = 0;
  for (const Counts& each : counts) {
    total += each.kept;
  }
  return total;
}

bool ContentRow::selected() const {
  return std::ranges::any_of(counts, [](const Counts& each) { return each.selected > 0; });
}

Codec ContentRow::selected_codec() const {
  for (const Codec codec : {Codec::dag_cbor, Codec::dag_pb}) {
    if (counts[codec_index(codec)].selected > 0) {
      return codec;
    }
  }
  return Codec::raw;
}

Bytes ContentRow::encode() const {
  Encoder out;
  for (const Counts& each : counts) {
    out.varint(each.kept).varint(each.selected).flag(each.expanded).byte(each.followed);
  }
  out.varint(size).varint(want).flag(held());
  if (location) {
    location->encode(out.varint(held_seq));
  }
  out.flag(garbage.has_value());
  if (garbage) {
    out.byte(static_cast<std::uint8_t>(garbage->reason)).varint(garbage->until);
  }
  out.flag(basis.has_value());
  if (basis) {
    basis->encode(out);
  }
  return out.raw(referrer).take();
}

ContentRow ContentRow::decode(ByteView bytes) {
  Decoder in(bytes, "content row");
  ContentRow row;
  for (Counts& each : row.counts) {
    each = {in.varint(), in.varint(), in.flag(), in.byte()};
  }
  row.size = in.varint();
  row.want = in.varint();
  if (in.flag()) {
    row.held_seq = in.varint();
    row.location = Location::decode(in);
  }
  if (in.flag()) {
    row.garbage = Garbage{static_cast<GarbageReason>(in.byte()), in.varint()};
  }
  if (in.flag()) {
    row.basis = Hash::decode(in);
  }
  row.referrer = in.rest();
  return row;
}

Bytes Referrer::encode() const {
  Encoder out;
  out.byte(static_cast<std::uint8_t>(codec_index(as))).flag(block.has_value());
  if (block) {
    encode_target(out, *block);
  }
  return out.raw(position).take();
}

Referrer Referrer::decode(ByteView bytes) {
  Decoder in(bytes, "referrer");
  Referrer referrer{.as = decode_codec(in)};
  if (in.flag()) {
    referrer.block = decode_target(in);
  }
  referrer.position = in.rest();
  return referrer;
}

Bytes encode_targets(std::span<const Cid> targets) {
  Encoder out;
  for (const Cid& target : targets) {
    encode_target(out, target);
  }
  return out.take();
}

std::vector<Cid> decode_targets(ByteView bytes) {
  Decoder in(bytes, "links row");
  std::vector<Cid> targets;
  while (!in.done()) {
    targets.push_back(decode_target(in));
  }
  return targets;
}

Bytes Totals::encode() const {
  Encoder out;
  for (const auto field : total_fields) {
    out.varint(this->*field);
  }
  out.varint(reselect.size());
  for (const Range& range : reselect) {
    out.sized(range.begin).after(range.begin, range.end);
  }
  return out.flag(refollow.has_value()).raw(refollow.value_or("")).take();
}

Totals Totals::decode(ByteView bytes) {
  Decoder in(bytes, "totals row");
  Totals totals;
  for (const auto field : total_fields) {
    totals.*field = in.varint();
  }
  for (std::size_t left = in.count(); left > 0; --left) {
    const Position begin(in.sized());
    totals.reselect.add({begin, in.after(begin)});
  }
  if (in.flag()) {
    totals.refollow = Bytes(in.rest());
  }
  in.finish();
  return totals;
}

Bytes PeerRow::encode() const {
  return Encoder().varint(cursor.epoch).varint(cursor.seq).varint(refused).take();
}

PeerRow PeerRow::decode(ByteView bytes) {
  Decoder in(bytes, "peer row");
  return {.cursor = {in.varint(), in.varint()}, .refused = in.varint()};
}

}  // namespace driftless
