// The content that a simulation makes, and what links to what, known apart from any store.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/ipld/cid.h"
#include "model/key.h"
#include "sim/simulator/timeline.h"

namespace driftless::sim {

struct Blob {
  Cid cid;
  Bytes bytes;
};

/// Enough of a hash to tell it in a trace.
inline std::string short_name(const Hash& hash) { return hash.digest.hex().substr(0, 8); }

class Catalog {
 public:
  explicit Catalog(Dice& dice) : dice_(dice) {}

  /// Bytes that no other call gives, and that do not compress.
  Blob plain(std::uint64_t size, HashKind kind = HashKind::blake3);
  /// `blob` with a few bytes changed in place.
  Blob edited(const Blob& blob);
  /// `blob` with a few insertions and deletions, and perhaps a run of zeros.
  Blob rearranged(const Blob& blob);
  /// `blob` with more bytes at its end.
  Blob appended(const Blob& blob);
  /// A dag-cbor or dag-pb block that no other call gives.
  Blob block(const std::vector<Cid>& links, Codec codec = Codec::dag_cbor,
             HashKind kind = HashKind::sha256);

  /// None unless `cid` names a block by the codec that it was made with.
  [[nodiscard]] const std::vector<Cid>& links(const Cid& cid) const;

  /// An entry is about to point this key at `cid`.
  void note_named(std::string_view key, const Cid& cid) { named_.emplace_back(key, cid); }
  /// Whether any key in `ranges` has ever named the blob, or a block that leads to it.
  [[nodiscard]] bool has_led_to(const Ranges& ranges, const Hash& hash) const;

 private:
  Dice& dice_;
  std::map<Cid, std::vector<Cid>> links_;
  std::vector<std::pair<std::string, Cid>> named_;
};

}  // namespace driftless::sim
