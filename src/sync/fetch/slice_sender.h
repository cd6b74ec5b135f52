#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <vector>

#include "sync/fetch/download.h"
#include "sync/session/peer.h"

namespace driftless {

/// Sends one peer the ranges that it requests. Jobs read and verify them, a little ahead of the
/// connection.
class SliceSender {
 public:
  /// `downloads` are the space's unfinished blobs, whose verified parts are served too.
  SliceSender(Peer& peer, std::map<Hash, Download>& downloads)
      : peer_(peer), downloads_(downloads) {}

  void receive(const wire::GetRange& message);
  void poll();

  [[nodiscard]] bool idle() const { return requests_.empty() && reads_.empty(); }

 private:
  struct Request {
    Hash hash;
    std::uint64_t size = 0;
    GroupRange groups;
    bool outline = false;
    bool hints = false;  ///< They take the place of the outline.
    bool omit_zeros = false;
  };
  /// A job calls it for each slice in turn.
  using Cutter = std::function<Slice(GroupRange)>;
  /// The first slices of a request, from when a job starts on them until they have been sent.
  struct Read {
    Request request;
    std::uint64_t bytes = 0;         ///< About what the job reads.
    std::optional<StoredBlob> blob;  ///< Nothing if they come from a download.
    Future<std::vector<Slice>> job;
    std::vector<Slice> slices;
    std::size_t sent = 0;
  };

  void start_reading();
  /// Returns nothing if the range is not here. Notes in `read` which held blob it is cut from.
  Cutter find_cutter(Read& read);
  /// Returns false if the next slice has not been read yet.
  bool send_next();
  /// Returns false if the job could not read its slices.
  bool take_slices(Read& read);
  void refuse(Hash hash);

  Peer& peer_;
  std::map<Hash, Download>& downloads_;
  /// They are ordered by the size of the blob, so that small blobs do not wait for large ones.
  std::multimap<std::uint64_t, Request> requests_;
  std::list<Read> reads_;
  std::uint64_t read_bytes_ = 0;
};

}  // namespace driftless
