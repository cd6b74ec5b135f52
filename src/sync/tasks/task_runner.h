#pragma once

#include <list>
#include <map>
#include <memory>

#include "sync/tasks/sync_run.h"

namespace driftless {

/// Runs the tasks of this node's callers on one space, and the confirmations that peers ask for.
class TaskRunner {
 public:
  TaskRunner(SyncContext& context, Sessions& sessions, const PinnedPeers& pinned_peers,
             const Swarm& swarm)
      : context_(context), sessions_(sessions), pinned_peers_(pinned_peers), swarm_(swarm) {}

  void add(const std::shared_ptr<SyncTask>& task);
  void add(const std::shared_ptr<WaitTask>& task);
  void add(const std::shared_ptr<VouchTask>& task);
  void add(const std::shared_ptr<DemandTask>& task);
  void add(const std::shared_ptr<StayTask>& task) { staying_.push_back(task); }

  /// Whether any task needs the space's usual neighbours.
  [[nodiscard]] bool need_neighbours();
  /// Returns the most copies that any task is waiting for.
  [[nodiscard]] std::size_t copies_needed() const;

  void receive(Session& session, const wire::Frame& frame);
  void note(const CommitEffects& effects);
  void ended(const Session& session, Instant now);
  void poll(Instant now);
  /// Tells the tasks that the space cannot sync, and why.
  void refuse(const std::string& reason, bool revoked);

 private:
  struct Syncing {
    Syncing(const std::shared_ptr<SyncTask>& of, Sessions& sessions,
            const PinnedPeers& pinned_peers)
        : task(of), run(*of, sessions, pinned_peers) {}

    std::weak_ptr<SyncTask> task;
    SyncRun run;
  };
  struct Waiting {
    std::weak_ptr<WaitTask> task;
    Barrier barrier;
    CopyCounter copies;
    Future<void> sync;
  };
  struct Vouching {
    std::weak_ptr<VouchTask> task;
    /// For each session asked: which of the task's hashes it was asked about, until it answers.
    std::map<ConnectionId, std::optional<std::vector<std::size_t>>> asked;
  };
  struct Confirming {
    ConnectionId session = 0;
    std::uint64_t number = 0;
    Barrier barrier;
    Future<void> sync;
  };

  /// These return whether the request is over.
  bool poll(Waiting& waiting);
  bool poll(Vouching& vouching);
  bool poll(Confirming& confirming);
  /// Whether a condition is `met`, and has been since before a sync of the database that has ended.
  bool is_durable(bool met, Future<void>& sync);
  void receive_vouches(const Session& session, const wire::Answer& answer);

  SyncContext& context_;
  Sessions& sessions_;
  const PinnedPeers& pinned_peers_;
  const Swarm& swarm_;
  std::list<Syncing> syncing_;
  std::list<Waiting> waiting_;
  std::list<Vouching> vouching_;
  std::list<Confirming> confirming_;
  std::list<std::weak_ptr<const void>> staying_;
  std::uint64_t last_confirmation_ = 0;
};

}  // namespace driftless
