#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "driftless/spaces.h"
#include "sync/job.h"
#include "sync/wire_events.h"

namespace driftless {

/// A transient event. The durable ones are in the feed.
struct TransientEvent {
  SpaceId space;
  Event event;
};

/// What the engine asks of its driver.
struct Output {
  std::vector<WireAction> actions;
  std::vector<JobPtr> jobs;
  std::vector<TransientEvent> transient_events;
  /// Whoever waits for something in one of these spaces should look again.
  std::vector<SpaceId> changed;
  Instant wake = never;
};

/// What all of an engine's outboxes write to.
struct SharedOutbox {
  Output output;
  std::map<ConnectionId, SpaceId> owners;  ///< The space that gets each connection's events.
  ConnectionId last_dial = 0;
  std::uint64_t unstored_bytes = 0;
};

/// Where the parts of one space, or of the engine itself, put their output until the next `poll`
/// hands it over.
class Outbox {
 public:
  explicit Outbox(SharedOutbox& shared, const std::optional<SpaceId>& space = std::nullopt)
      : shared_(shared), space_(space) {}

  template <class Action>
  void act(Action action) {
    shared_.output.actions.emplace_back(std::move(action));
  }
  void notify(const SpaceId& space, Event event) {
    shared_.output.transient_events.push_back({space, std::move(event)});
  }
  /// Has the driver call `work` on another thread. `Job` says what it may use.
  template <class Work>
  [[nodiscard]] auto start_job(Work work) {
    Future<std::invoke_result_t<Work&>> future(space_, std::move(work));
    shared_.output.jobs.push_back(future.job());
    return future;
  }
  /// A part that is waiting for a time says so at every poll. Nothing else polls an idle space.
  void wake_at(Instant when) { wake_ = std::min(wake_, when); }
  /// Whether `when` has come; if not, asks to be woken then.
  bool is_due(Instant when, Instant now) {
    if (when > now) {
      wake_at(when);
    }
    return when <= now;
  }

  /// Returns the earliest time that was asked for since the last call.
  Instant take_wake() { return std::exchange(wake_, never); }

  /// Returns the number for a new connection, whose events then come to this space.
  ConnectionId next_dial() {
    own(shared_.last_dial += 2);
    return shared_.last_dial;
  }
  void own(ConnectionId id) { shared_.owners[id] = space_.value(); }
  void disown(ConnectionId id) { shared_.owners.erase(id); }
  /// Counts the content, in all spaces, that has been received and waits in memory for the disk.
  std::uint64_t& unstored_bytes() { return shared_.unstored_bytes; }

 private:
  SharedOutbox& shared_;
  std::optional<SpaceId> space_;
  Instant wake_ = never;
};

}  // namespace driftless
