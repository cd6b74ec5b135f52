// Streams content out of the store, verified, and never under the store lock.
#pragma once

#include <cstdint>

#include "node/driver/driver.h"

namespace driftless {

/// Bytes of a blob. The end may lie past the blob's.
using ByteRange = Interval<std::uint64_t>;
constexpr ByteRange all_bytes = {0, UINT64_MAX};

/// Forgets a blob that failed verification, so that it is wanted again if it is selected.
void drop_rotten(Driver& driver, const SpaceId& space, const StoredBlob& blob);

/// Moves `range.begin` past what `sink` gets. Returns false, having dropped the blob, if the rest
/// no longer verifies.
bool read_held(Driver& driver, const SpaceId& space, const StoredBlob& blob, ByteRange& range,
               const Sink& sink, ProgressTracker& tracker);

/// Reads one blob, fetching what is not here or has rotted.
class BlobReader {
 public:
  struct Request {
    SpaceId space;
    Hash hash;
    std::uint64_t size = 0;  ///< Zero if it is not known.
    ByteRange range = all_bytes;
    bool local = false;
    std::string what;  ///< For messages, such as "the content of 'a'".
  };

  BlobReader(Driver& driver, Request request, const Sink& sink, ProgressTracker& tracker)
      : driver_(driver), request_(std::move(request)), sink_(sink), tracker_(tracker) {}

  /// Throws `incomplete` if the content cannot be had in time.
  void run();

 private:
  /// Returns whether that has given the sink all the range. If not, the blob may now be held.
  bool fetch();
  void require_provider();
  bool read_partial(Partial& partial);

  Driver& driver_;
  Request request_;
  const Sink& sink_;
  ProgressTracker& tracker_;
};

}  // namespace driftless
