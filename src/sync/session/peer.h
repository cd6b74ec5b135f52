#pragma once

#include <cstdint>
#include <optional>

#include "store/content/reachability.h"
#include "sync/session/channel.h"
#include "sync/session/hello.h"

namespace driftless {

using WireBlobs = google::protobuf::RepeatedPtrField<wire::Blob>;

/// The other end of an open session: who it is, and what may pass to and from it.
/// The parts of a session share one.
class Peer {
 public:
  Peer(Space& in_space, Channel& over, const Connected& connected, Terms agreed, bool is_visit);

  /// Whether it may hear of a blob at all: a key that it may read leads there.
  bool may_know(const Hash& hash);
  /// Whether, besides, it could want the blob for a key that both follow.
  bool may_want(const Hash& hash);

  /// Admits an encoded parcel, and holds those of the blobs that are then wanted.
  void admit(ByteView encoded, const WireBlobs& blobs = {});
  /// Encodes a parcel that is about to be sent.
  Bytes dispatch(ParcelBuilder& builder);
  /// Adds a slot's blob to a frame that has `used` bytes, if it is small, new and selected there.
  /// Returns the bytes added.
  std::size_t attach_blob(const Slot& slot, std::size_t used, WireBlobs& blobs);

  Space& space;
  Channel& channel;
  const NodeId node;
  const Digest salt;
  const Terms terms;
  const bool visit;
  Ranges selects;
  /// Both sides read and follow all keys, so its feed tells of every blob that comes to it, and
  /// its "no" is final. Otherwise a "no" may mean "not yet".
  bool whole;
  /// It has been refused a blob, and so needs to hear of those that come.
  bool was_refused = false;
  /// The stash has lost something that it sent.
  bool overflowed = false;
  /// The stash may hold something that it sent.
  bool has_stashed = false;
  std::uint64_t entries_sent = 0;
  std::uint64_t entries_received = 0;
  std::uint64_t entries_admitted = 0;

 private:
  void hold_wanted(const WireBlobs& blobs);

  bool limited_;
  Reachability permitted_reachability_;
  Reachability overlap_reachability_;
};

/// A held blob's bytes. Empty if they cannot be had now; if they have rotted, the blob is dropped.
std::optional<Bytes> read_whole(Space& space, const StoredBlob& blob);
/// Runs a read of `blob` likewise, and returns whether it succeeded.
bool try_reading(Space& space, const StoredBlob& blob, const std::function<void()>& read);

}  // namespace driftless
