#pragma once

#include <set>
#include <vector>

#include "sync/detours.h"
#include "sync/engine.h"
#include "sync/relays.h"
#include "sync/requests.h"
#include "sync/search.h"
#include "sync/twin_detector.h"

namespace driftless {

/// The replication of one space: it passes events to the sessions, and the store's news to all
/// the parts, and gives each part its turn.
class Replica {
 public:
  Replica(Space& space, Outbox& outbox, const EngineOptions& options, const Sightings& sightings);

  [[nodiscard]] bool owns(ConnectionId id) const { return sessions_.find(id) != nullptr; }
  /// Whether the space has not been left, and this node is a member.
  [[nodiscard]] bool is_serving() const;
  void accept(Connected connected, const wire::Hello& hello, std::uint32_t round, Instant now);
  void handle(WireEvent event, Instant now);
  void poll(Instant now);
  void end_sessions(wire::Bye::Reason reason);
  /// Closes every connection without running the sessions, which may be in no state to run.
  void abort_sessions();

  void presence_changed() { must_publish_ = true; }
  void sighted(const NodeId& node);
  void network_changed();

  template <class Task>
  std::shared_ptr<Task> start(Task task) {
    auto shared = std::make_shared<Task>(std::move(task));
    pins_.update(commons_.space.config().peers);
    pins_.refresh();
    search_.stir();
    requests_.add(shared);
    return shared;
  }

  [[nodiscard]] std::vector<PeerInfo> peers() const;
  [[nodiscard]] Explanation explain(const Hash& hash) const;
  [[nodiscard]] Activity activity() const;
  [[nodiscard]] bool has_twin(Instant now) const { return twins_.has_twin(now); }
  [[nodiscard]] std::optional<std::uint64_t> room_needed() const {
    return commons_.fetcher.room_needed();
  }

 private:
  void receive(Session& session, const Received& received, Instant now);
  void opened(Session& session);
  void take_turn(Instant now);
  void do_chores(Instant now);
  void work(Instant now);
  void spread_news();
  void publish();
  void correct_address(Instant now);
  void keep_neighbours(Instant now);
  void keep_relays();
  void report();

  const EngineOptions& options_;
  Commons commons_;
  Sessions sessions_;
  Pins pins_;
  Swarm swarm_;
  Relays relays_;
  Detours detours_;
  Search search_;
  Requests requests_;
  TwinDetector twins_{sessions_};

  Instant now_;
  bool member_ = false;
  Ranges follows_;
  bool must_publish_ = true;
  bool has_published_ = false;
  bool address_replaced_ = false;
  Instant next_correction_;
  Instant shrink_at_ = never;
  Instant paused_until_;
  Instant chores_paused_until_;
  std::set<NodeId> reported_peers_;
  bool reported_missing_ = false;
  Activity activity_;
};

}  // namespace driftless
