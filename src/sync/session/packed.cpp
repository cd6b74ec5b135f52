#include "sync/session/packed.h"

#include "base/limits.h"

namespace driftless {

std::vector<Hash> unpack_hashes(ByteView packed) {
  Decoder in(packed, "list of hashes");
  std::vector<Hash> hashes;
  while (!in.done()) {
    if (hashes.size() == limits::ask_page) {
      in.refuse("it is too long");
    }
    hashes.push_back(Hash::decode(in));
  }
  return hashes;
}

Bytes pack_ranges(const Ranges& ranges) {
  Encoder out;
  encode_ranges(out, ranges);
  return out.take();
}

Ranges unpack_ranges(ByteView packed) {
  Decoder in(packed, "list of ranges");
  Ranges ranges = decode_ranges(in);
  in.finish();
  return ranges;
}

void pack_holding(Bytes& packed, const Hash& hash, std::uint64_t size) {
  packed += Encoder().raw(hash.digest.bytes().substr(0, Holding::id_bytes)).varint(size).view();
}

std::vector<Holding> unpack_holdings(ByteView packed) {
  Decoder in(packed, "list of held blobs");
  std::vector<Holding> holdings;
  while (!in.done()) {
    holdings.push_back({in.raw(Holding::id_bytes), in.varint()});
  }
  return holdings;
}

}  // namespace driftless
