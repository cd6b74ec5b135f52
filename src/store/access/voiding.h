#pragma once

#include <optional>

#include "store/space.h"

namespace driftless {

/// Carries out revocations and closings, a seal at a time, inside the space's transaction.
///
/// Most nodes remove a voided writer's entries. The node that issued the revocation puts the
/// owner's seal on them instead. The writer's own node keeps them until it is invited again, and
/// then writes them anew.
class Voiding {
 public:
  explicit Voiding(Space& space) : space_(space) {}

  /// Queues each voided writer that has entries. `issued` is set if this node has just revoked.
  void queue_writers(const std::optional<RecordId>& issued);
  void step();

 private:
  [[nodiscard]] bool is_own(const WriterId& writer) const;
  /// Returns the slots that still use a seal, or only the heads among them.
  [[nodiscard]] std::vector<Slot> slots_of(const SealRow& row, bool heads_only) const;
  void reseal(const SealRow& row, const RecordId& verdict);
  void write_anew(const SealRow& row);
  void await_reseals(const SealRow& row);
  void remove(const SealRow& row);

  Space& space_;
};

}  // namespace driftless
