#pragma once

#include <functional>
#include <memory>

#include "store/space.h"
#include "sync/session/channel.h"

namespace driftless {

class DeltaPlan;

/// Checks a peer's range against the size that it claims.
GroupRange groups_in(const wire::GetRange& range);
void set_range(wire::GetRange& range, const Hash& hash, std::uint64_t size, GroupRange groups);

/// A large blob that is being received from any number of providers.
class Download {
 public:
  /// Something to be added to the partial blob, by a job.
  struct Write {
    GroupRange groups;
    std::uint64_t bytes = 0;  ///< The memory that it takes while it waits.
    /// Throws `corrupt` at the first group that is wrong, keeping those before it.
    std::function<void(Partial&)> apply;
  };

  Download(Space& space, Outbox& outbox, const Hash& hash, std::uint64_t size);
  Download(Download&&) = default;
  Download& operator=(Download&&) = delete;
  /// Has a job save the progress. Until that has run, the blob cannot be opened again.
  ~Download();

  [[nodiscard]] const Hash& hash() const { return hash_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] GroupRange all() const { return {0, group_count(size_)}; }
  [[nodiscard]] const Groups& groups() const { return groups_; }
  [[nodiscard]] std::uint64_t verified_bytes() const;
  [[nodiscard]] bool complete() const { return groups_ == Groups{all()}; }
  [[nodiscard]] const std::shared_ptr<Partial>& partial() const { return partial_; }

  /// Plans to copy groups from `basis`, an older version, if that is held and large enough.
  void use_basis(Space& space, const Hash& basis, bool thorough);
  /// Returns null if there is no basis.
  [[nodiscard]] DeltaPlan* plan() const { return plan_.get(); }

  /// Starts somewhere in the middle, so that neighbours fetch different parts and can swap them.
  void scatter(Random& random) { start_ = random.below(all().end); }
  /// Returns the next run of at most `most` groups out of `free`, which is not empty.
  [[nodiscard]] GroupRange pick(const Groups& free, std::uint64_t most) const;

  /// Returns the work for a slice that has bytes. Outlines and hints are for the plan.
  [[nodiscard]] static Write write_of(wire::Slice slice);
  /// Notes that the writes for `finished` have been applied, and that the partial has `groups`.
  void applied(const Groups& finished, Groups groups);
  /// Notes that some of these groups have turned out to be damaged.
  void forget(GroupRange groups) { groups_.remove(groups); }
  [[nodiscard]] wire::Have have() const;

  /// Whether enough has come to be worth telling the neighbours, since this last returned true.
  bool take_growth(bool resting);
  /// Whether it is time to tell the user of new progress, since this last returned true.
  bool take_progress(Instant now);

 private:
  Outbox* outbox_;
  Hash hash_;
  std::uint64_t size_;
  std::shared_ptr<Partial> partial_;
  Groups groups_;
  std::shared_ptr<DeltaPlan> plan_;
  std::uint64_t start_ = 0;
  std::uint64_t told_bytes_ = 0;
  std::uint64_t reported_bytes_ = 0;
  Instant next_report_;
};

}  // namespace driftless
