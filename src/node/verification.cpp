#include "node/verification.h"

#include "base/fail.h"
#include "node/spaces/spaces.h"
#include "store/verify/verify.h"

namespace driftless {
namespace {

void verify_blobs(Driver& driver, const SpaceId& id, bool repair, ProgressTracker& tracker,
                  std::vector<std::string>& problems) {
  for (std::optional<Hash> after;;) {
    const auto blobs = held_blobs(StoreLock(driver).space(id), after, limits::rows_per_lock);
    if (blobs.empty()) {
      return;
    }
    for (const StoredBlob& blob : blobs) {
      if (!is_intact(driver.blobs(), blob)) {
        StoreLock lock(driver);
        Space& space = lock.space(id);
        if (blob.location.kind == Location::Kind::lent &&
            space.content().find(blob.hash).kept() == 0) {
          continue;  // Its file has been edited or deleted since, as its owner is free to do.
        }
        problems.push_back(fmt::format("{}: the bytes of blob {} have changed or are gone",
                                       in_quotes(space.config().name), blob.hash.digest.hex()));
        if (repair) {
          space.drop({&blob, 1});
          lock.poll();
        }
      }
      tracker.advance(1, blob.location.size);
    }
    after = blobs.back().hash;
  }
}

}  // namespace

std::vector<std::string> verify_node(Driver& driver, std::optional<SpaceId> space, bool repair,
                                     const Patience& patience) {
  Kv& kv = StoreLock(driver).store().database().kv();
  kv.verify();
  std::vector<SpaceId> ids;
  if (space) {
    ids.push_back(*space);
  } else {
    std::ranges::transform(spaces_in(StoreLock(driver).store()), std::back_inserter(ids),
                           &SpaceInfo::id);
  }
  ProgressTracker tracker(patience);
  std::vector<std::string> problems;
  for (const SpaceId& id : ids) {
    verify_blobs(driver, id, repair, tracker, problems);
    driver.finish_work(id);
    // Counts can be compared only while nothing changes, so this is the one long hold of the lock.
    StoreLock lock(driver);
    std::ranges::move(verify_rows(lock.space(id), repair), std::back_inserter(problems));
    lock.poll();
  }
  StoreLock lock(driver);
  std::ranges::move(verify_files(lock.store(), repair), std::back_inserter(problems));
  lock.commit();
  return problems;
}

}  // namespace driftless
