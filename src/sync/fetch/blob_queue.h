#pragma once

#include <exception>
#include <list>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "blobs/blob_store.h"
#include "store/rows.h"
#include "sync/output.h"

namespace driftless {

/// Holds the whole blobs that a space has received, and its complete downloads, until jobs have
/// verified them and made them durable. The blobs of one job share a flush.
class BlobQueue {
 public:
  struct Arrival {
    Hash hash;
    std::uint64_t size = 0;
    Bytes bytes;
    std::shared_ptr<Partial> partial;  ///< A complete download, which takes the place of `bytes`.
    ConnectionId sender = 0;           ///< Zero if the blob came along with its entry.
    WantNumber unasked = 0;            ///< In that case, its want.
    bool walked = false;               ///< A walk led to it, and it has been verified.

    // The job sets one of these, unless the download has been discarded or has lost a part.
    std::optional<StoredBlob> stored;
    bool wrong = false;
    std::exception_ptr error;
  };

  BlobQueue(BlobStore& blobs, Outbox& outbox) : blobs_(blobs), outbox_(outbox) {}

  /// Does nothing if the blob is in the queue already.
  void add(Arrival arrival);
  void start();
  /// Returns the arrivals of one job that has ended, or none.
  std::vector<Arrival> take();

  [[nodiscard]] bool contains(const Hash& hash) const { return hashes_.contains(hash); }
  [[nodiscard]] bool empty() const { return hashes_.empty(); }
  [[nodiscard]] bool has_walked() const { return walked_ > 0; }
  /// Returns the want before the first whose blob came unasked. It is no use asking about that.
  [[nodiscard]] WantNumber ceiling() const {
    return unasked_.empty() ? UINT64_MAX : *unasked_.begin() - 1;
  }
  /// Returns the bytes that are in memory.
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

 private:
  using Jobs = std::list<Future<std::vector<Arrival>>>;

  void start(std::vector<Arrival> arrivals, Jobs& jobs);
  std::vector<Arrival> take(Jobs& jobs);

  BlobStore& blobs_;
  Outbox& outbox_;
  std::list<Arrival> waiting_;
  Jobs packing_;
  Jobs sealing_;  ///< Each is for one blob with a file of its own, whose sync may take long.
  std::set<Hash> hashes_;
  std::set<WantNumber> unasked_;
  std::size_t walked_ = 0;
  std::uint64_t bytes_ = 0;
};

}  // namespace driftless
