#pragma once

#include <deque>

#include "store/space.h"

namespace driftless {

/// Makes the checks for one call of `Space::admit`, and for whatever that frees from the stash. It
/// runs inside the space's transaction.
class Admission {
 public:
  explicit Admission(Space& space) : space_(space) {}

  void run(Parcel parcel, Origin origin);
  [[nodiscard]] const Admitted& result() const { return result_; }

 private:
  void admit_parcel(Parcel parcel, Origin origin);
  void admit_freed();

  void admit_record(ControlRecord record, Origin origin);
  /// Returns the key that must have signed a record whose grant, if it needs one, is known.
  [[nodiscard]] PublicKey signer_of(const ControlRecord& record) const;
  void take_effect(const RecordId& id, const ControlRecord& record, Origin origin);

  void admit_sealed(Sealed sealed, Origin origin);
  bool place(Slot slot, Origin origin);

  void check_signature(const PublicKey& key, ByteView digest, const Signature& signature,
                       Origin origin) const;
  void stash(const RecordId& awaited, Parcel parcel, Origin origin);
  [[nodiscard]] bool too_far_ahead(Timestamp timestamp) const;

  Space& space_;
  std::deque<Stash::Item> freed_;
  Timestamp now_ = 0;
  Admitted result_;
};

}  // namespace driftless
