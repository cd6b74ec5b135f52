#pragma once

#include <exception>
#include <list>
#include <map>
#include <memory>
#include <vector>

#include "sync/fetch/download.h"

namespace driftless {

/// Holds the slices that a space has received until jobs have verified and stored them. Each blob
/// has one job at a time. A slice is stored even if its session and its `Download` have gone.
class SliceQueue {
 public:
  struct Failure {
    ConnectionId sender = 0;
    std::exception_ptr error;
  };
  /// What one job did.
  struct Stored {
    Hash hash;
    std::shared_ptr<Partial> partial;
    std::uint64_t size = 0;
    Groups groups;    ///< All that the partial has now.
    Groups finished;  ///< Those of the writes that succeeded.
    std::vector<Failure> failures;
  };

  explicit SliceQueue(Outbox& outbox) : outbox_(outbox) {}

  void add(const Download& download, ConnectionId sender, Download::Write write);
  /// Starts a job for each blob that has writes waiting and none running.
  void start();
  /// Returns the outcome of one job that has ended, if there is one.
  std::optional<Stored> take();

  /// Returns the groups for which a slice or an outline is waiting.
  [[nodiscard]] Groups pending(const Hash& hash) const;
  [[nodiscard]] bool empty() const { return blobs_.empty(); }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

 private:
  struct Waiting {
    ConnectionId sender = 0;
    Download::Write write;
  };
  struct Blob {
    std::shared_ptr<Partial> partial;
    std::uint64_t size = 0;
    std::list<Waiting> waiting;
    Groups pending;
    Future<Stored> job;
    std::uint64_t job_bytes = 0;
    Groups job_groups;
  };

  void start(const Hash& hash, Blob& blob);

  Outbox& outbox_;
  std::map<Hash, Blob> blobs_;
  std::uint64_t bytes_ = 0;
};

}  // namespace driftless
