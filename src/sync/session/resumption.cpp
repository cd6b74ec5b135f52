#include "sync/session/resumption.h"

#include "base/codec.h"

namespace driftless {
namespace {

constexpr std::size_t joint_fingerprint_bytes = 16;

Cursor read_place(Decoder& in) { return {in.fixed64(), in.varint()}; }

}  // namespace

Resumption Resumption::of(const Space& space, const Digest& binding, const Cursor& cursor) {
  const Digest records = space.index().summary(control_range()).fingerprint(binding);
  const Digest entries = space.index().summary(key_space()).fingerprint(binding);
  const Digest both = blake3({records.bytes(), entries.bytes()});
  return {Bytes(both.bytes().substr(0, joint_fingerprint_bytes)), space.feed().end(), cursor};
}

Resumption Resumption::decode(ByteView bytes) {
  Decoder in(bytes, "offer to resume");
  Resumption resumption{Bytes(in.raw(joint_fingerprint_bytes)), read_place(in), read_place(in)};
  in.finish();
  return resumption;
}

Bytes Resumption::encode() const { return fingerprint + pack_place(place) + pack_place(cursor); }

bool is_plain(const wire::Hello& hello) {
  return hello.chains().empty() && !hello.has_follows() && !hello.has_selects() &&
         !hello.remembers() && !hello.visit();
}

Bytes pack_place(const Cursor& place) {
  return Encoder().fixed64(place.epoch).varint(place.seq).take();
}

Cursor unpack_place(ByteView bytes) {
  Decoder in(bytes, "place in a feed");
  const Cursor place = read_place(in);
  in.finish();
  return place;
}

}  // namespace driftless
