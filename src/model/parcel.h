// The one form in which entries and control records reach a store, from a peer or from its user.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "model/seal.h"

namespace driftless {

/// Some of a seal's entries, with the proof that they are in it.
struct Sealed {
  Seal seal;  ///< Its root is not sent: `admit` works it out from the entries and the proof.
  std::vector<std::uint16_t> indices;  ///< Rising, one per entry.
  std::vector<Entry> entries;
  std::vector<Digest> proof;

  /// Keys are front-coded, and the writer is written once.
  void encode(Encoder& out) const;
  /// Checks keys and limits, but neither the proof nor the signature.
  static Sealed decode(Decoder& in);
};

/// Signs 1 to `limits::seal_entries` entries of one writer, which are sorted by key.
Sealed seal_entries(const SpaceId& space, std::vector<Entry> entries, const KeyPair& key,
                    std::optional<RecordId> after = {});

struct Parcel {
  std::vector<ControlRecord> records;
  std::vector<Sealed> sealed;

  [[nodiscard]] bool empty() const { return records.empty() && sealed.empty(); }
  [[nodiscard]] std::size_t entry_count() const;

  /// An empty parcel encodes to no bytes.
  [[nodiscard]] Bytes encode() const;
  static Parcel decode(ByteView bytes);
};

}  // namespace driftless
