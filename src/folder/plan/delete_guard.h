#pragma once

#include <cstdint>

#include "base/clock.h"
#include "base/limits.h"

namespace driftless::folder {

/// Tells a mass delete from ordinary tidying, even when it is noticed a part at a time.
class DeleteGuard {
 public:
  /// `files` is how many the folder had, the `deleted` among them.
  [[nodiscard]] bool is_mass_delete(std::uint64_t deleted, std::uint64_t files, Instant now) const {
    const std::uint64_t earlier = recent(now);
    return deleted > 0 && deleted + earlier >= limits::mass_delete_files &&
           2 * (deleted + earlier) > files + earlier;
  }

  void count_sent(std::uint64_t deletes, Instant now) {
    if (recent(now) == 0) {
      recent_ = 0;
      since_ = now;
    }
    recent_ += deletes;
  }

 private:
  [[nodiscard]] std::uint64_t recent(Instant now) const {
    return now - since_ < limits::mass_delete_window ? recent_ : 0;
  }

  std::uint64_t recent_ = 0;
  Instant since_;
};

}  // namespace driftless::folder
