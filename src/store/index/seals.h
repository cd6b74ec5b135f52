#pragma once

#include <map>
#include <optional>
#include <vector>

#include "model/parcel.h"
#include "store/space_state.h"

namespace driftless {

/// Each seal is stored once, until the last slot that uses it goes.
class Seals {
 public:
  explicit Seals(SpaceState& state) : state_(state) {}

  static SealKey key_of(const Digest& seal_id);
  static Bytes row_key(const WriterId& writer, const SealKey& seal);

  [[nodiscard]] std::optional<SealRow> find(const WriterId& writer, const SealKey& seal) const;
  /// Puts slots that share a seal into the form in which they are sent.
  [[nodiscard]] Sealed prove(std::vector<Slot> slots) const;

  /// Stores the seal, or more of its tree, for `row.keys` slots that have begun to use it.
  void use(const SealKey& seal, SealRow row, std::optional<SealRow> stored);
  void release(const Slot& slot);
  void flush();

 private:
  SpaceState& state_;
  std::map<Bytes, std::int64_t> changes_;
};

/// Gathers slots and control records into a parcel, each seal once.
class ParcelBuilder {
 public:
  explicit ParcelBuilder(const Seals& seals) : seals_(seals) {}

  void add(Slot slot);
  void add(ControlRecord record);
  /// Returns an upper bound on the size of the encoded parcel.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] std::size_t entries() const { return entries_; }
  Parcel finish();

 private:
  const Seals& seals_;
  std::vector<ControlRecord> records_;
  std::map<Bytes, std::vector<Slot>> by_seal_;
  std::vector<Bytes> order_;
  std::size_t bytes_ = 0;
  std::size_t entries_ = 0;
};

}  // namespace driftless
