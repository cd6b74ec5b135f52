#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "sync/fetch/download.h"
#include "sync/fetch/remote_provider.h"
#include "sync/fetch/walker.h"
#include "sync/tasks/tasks.h"

namespace driftless {

/// Gets a space's wants from whichever sessions offer them.
///
/// What is lacking is in the want table. Here is only who has offered what, for a bounded number
/// of offers a session, and all of it is learnt again by asking.
class Fetcher {
 public:
  Fetcher(Space& space, Outbox& outbox) : space_(space), outbox_(outbox) {}

  void add(Peer& peer, WantNumber refused);
  void remove(ConnectionId session);
  void demand(const std::shared_ptr<DemandTask>& task);

  // fetcher_receive.cpp
  void receive(ConnectionId session, const wire::Answer& message, Instant now);
  void receive(ConnectionId session, const wire::Blobs& message, Instant now);
  void receive(ConnectionId session, const wire::Slice& message, Instant now);
  void receive(ConnectionId session, const wire::Have& message);
  void receive(ConnectionId session, const wire::Feed& message);
  /// Holds what has come, in one transaction.
  void flush(Instant now);

  void note(const CommitEffects& effects);
  // fetcher_request.cpp
  void poll(Instant now);

  [[nodiscard]] const RemoteProvider& provider(ConnectionId session) const {
    return providers_.at(session);
  }
  /// There is nothing more to be had from this session for now.
  [[nodiscard]] bool exhausted(ConnectionId session, Instant now) const;
  /// The newest want up to `ceiling` that no session can give, once all have been asked.
  [[nodiscard]] std::optional<Want> unprovided_want(WantNumber ceiling, Instant now) const;
  /// Likewise, a demand.
  [[nodiscard]] std::optional<Hash> unprovided_demand(Instant now) const;
  [[nodiscard]] bool has_requests() const;
  /// If offers are waiting for room: at most the least that would let one go on.
  [[nodiscard]] std::optional<std::uint64_t> room_needed() const;
  [[nodiscard]] Explanation explain(const Hash& hash, Instant now) const;
  [[nodiscard]] std::uint64_t verified_bytes() const { return verified_bytes_; }
  std::map<Hash, Download>& downloads() { return downloads_; }

 private:
  struct Source {
    std::uint64_t size = 0;
    std::optional<Groups> groups;  ///< Set if it is itself still fetching.
  };
  struct Fetch {
    WantNumber number = 0;  ///< Zero if it is only demanded.
    Codec codec = Codec::raw;
    std::optional<Hash> basis;
    std::uint64_t stated_size = 0;  ///< By its entry, if it has one.
    std::map<ConnectionId, Source> sources;
  };
  struct Ban {
    Instant until;
    unsigned offences = 0;
  };

  void offer(RemoteProvider& provider, const Hash& hash, const ContentRow& row, Source source);
  void offer_holdings(RemoteProvider& provider, ByteView packed);
  void withdraw(RemoteProvider& provider, const Hash& hash);
  void forget(const Hash& hash, bool keep_progress);
  void make_ready(const Hash& hash);
  void make_all_ready();
  [[nodiscard]] bool trusts(const RemoteProvider& provider, Instant now) const;
  [[nodiscard]] bool is_provided(const Hash& hash, Instant now) const;
  [[nodiscard]] bool all_have_answered() const;
  [[nodiscard]] bool is_demanded(const Hash& hash) const { return demands_.contains(hash); }
  /// The groups of a large blob that demands are waiting for.
  [[nodiscard]] Groups demanded_groups(const Hash& hash, GroupRange all) const;
  void update_demands();

  void take_blob(RemoteProvider& provider, const Hash& hash, ByteView bytes, Instant now);
  void finish(const Hash& hash, Instant now);
  void penalize(RemoteProvider& provider, const Hash& hash, Instant now);
  /// Runs a write of content. If the disk is full, pauses and returns false.
  bool try_storing(const std::function<void()>& write, Instant now);

  void request_content(RemoteProvider& provider, std::uint64_t window, Instant now);
  void request_wholes(RemoteProvider& provider, std::deque<Hash>& ready, std::uint64_t window);
  void request_walk(RemoteProvider& provider, std::uint64_t window);
  /// Takes offers off `ready` that nobody is sending, and records them as requested. Those
  /// that are to come in slices are requested here, and the others are returned.
  std::vector<Hash> claim(RemoteProvider& provider, std::deque<Hash>& ready, std::uint64_t window);
  /// Returns false if the window filled up before all that is free was requested.
  bool request_ranges(RemoteProvider& provider, const Hash& hash, std::uint64_t window,
                      Instant now);
  Download* open_download(const Hash& hash, std::uint64_t size, Instant now);
  [[nodiscard]] Groups unclaimed(Groups groups, const RemoteProvider& asking, const Hash& hash,
                                 bool outline) const;
  /// If there is too little, the blob waits until there is more.
  bool reserve_room(const Hash& hash, std::uint64_t bytes);
  [[nodiscard]] std::uint64_t free_room() const;
  void report_downloads(Instant now);

  Space& space_;
  Outbox& outbox_;
  std::map<ConnectionId, RemoteProvider> providers_;
  std::map<Hash, Fetch> fetches_;
  std::map<Hash, Download> downloads_;
  std::multimap<Hash, std::weak_ptr<DemandTask>> demands_;
  Walker walker_;
  std::map<NodeId, Ban> banned_;
  std::map<NodeId, ShortLink> short_links_;
  std::vector<StoredBlob> arrived_;
  std::uint64_t verified_bytes_ = 0;

  std::optional<std::uint64_t> room_;  ///< Looked up at most once a poll.
  std::set<Hash> waiting_for_room_;
  std::uint64_t least_needed_ = 0;
  bool write_failed_ = false;  ///< The disk was full, whatever it had said.
  Instant paused_until_;
};

}  // namespace driftless
