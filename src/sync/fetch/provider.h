#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "sync/fetch/download.h"
#include "sync/session/peer.h"

namespace driftless {

/// Answers one peer's questions about blobs and sends it those that it asks for. It remembers no
/// wants: a blob that comes later shows in the feed.
class Provider {
 public:
  /// `downloads` are the space's unfinished blobs, whose verified parts are served too.
  Provider(Peer& peer, std::map<Hash, Download>& downloads) : peer_(peer), downloads_(downloads) {}

  void receive(const wire::Ask& message);
  void receive(const wire::Get& message);
  void receive(const wire::Walk& message);
  void receive(const wire::GetRange& message);
  void poll();

  [[nodiscard]] bool idle() const;

 private:
  struct Walk {
    std::deque<Cid> queue;
    std::set<Hash> visited;
    std::size_t roots = 0;  ///< Still in the queue.
    std::uint64_t budget = 0;
    std::uint64_t bytes = 0;
    CodecSet codecs = 0;
  };
  struct Request {
    Hash hash;
    GroupRange groups;
    bool outline = false;
  };

  void answer(const wire::Ask& ask);
  void send_blobs();
  /// Starts on the next blob that was asked for or that the walk reaches.
  void take_next(wire::Blobs& message);
  void step_walk(wire::Blobs& message);
  void end_walk(wire::Blobs& message);
  /// Makes `hash` the blob being sent, unless it is not here or does not travel whole.
  bool load(const Hash& hash);
  void send_slice();
  std::optional<Slice> cut(const Request& request, std::uint64_t size, GroupRange groups);
  /// Returns a part, without a proof, of a blob that usually travels whole.
  std::optional<Slice> cut_whole(const Hash& hash, std::uint64_t size, GroupRange groups);

  Peer& peer_;
  std::map<Hash, Download>& downloads_;
  std::deque<wire::Ask> asks_;
  std::deque<Hash> gets_;
  std::optional<Walk> walk_;
  /// What is left of a blob that did not fit in one frame.
  std::optional<std::pair<Hash, Bytes>> sending_;
  /// The blob that `cut_whole` read last, while ranges are waiting.
  std::optional<std::pair<Hash, Bytes>> being_cut_;
  /// Requests are ordered by the size of the blob, so that small blobs do not wait for large ones.
  std::multimap<std::uint64_t, Request> ranges_;
};

}  // namespace driftless
