#pragma once

#include <list>
#include <map>
#include <memory>

#include "sync/fetch/download.h"
#include "sync/session/peer.h"

namespace driftless {

class BlobSender;
class SliceSender;

/// Answers one peer's questions about blobs and sends it those that it asks for. It remembers no
/// wants: a blob that comes later shows in the feed.
class Provider {
 public:
  /// `downloads` are the space's unfinished blobs, whose verified parts are served too.
  Provider(Peer& peer, std::map<Hash, Download>& downloads);
  Provider(const Provider&) = delete;
  Provider& operator=(const Provider&) = delete;
  ~Provider();

  void receive(const wire::Ask& message);
  void receive(const wire::Get& message);
  void receive(const wire::Walk& message);
  void receive(const wire::GetRange& message);
  void poll();

  [[nodiscard]] bool idle() const {
    return asks_.empty() && !vouch_.valid() && !blob_sender_ && !slice_sender_;
  }

 private:
  void answer(const wire::Ask& ask);
  BlobSender& blob_sender();

  Peer& peer_;
  std::map<Hash, Download>& downloads_;
  std::list<wire::Ask> asks_;
  /// An answer that vouches for blobs, once their rows are durable. Later answers wait behind it.
  Future<wire::Frame> vouch_;
  // These exist only while they have work, since most sessions are idle.
  std::unique_ptr<BlobSender> blob_sender_;
  std::unique_ptr<SliceSender> slice_sender_;
};

}  // namespace driftless
