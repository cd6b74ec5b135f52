// Runs the engine against the real network and clock, and shares it and the store among threads.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/log.h"
#include "driftless/options.h"
#include "net/network.h"
#include "node/bell.h"
#include "node/fair_mutex.h"
#include "node/notices.h"
#include "node/pace.h"
#include "sync/engine.h"

namespace driftless {

class Turn;

/// Its thread passes the network's events to the engine and keeps the engine's time. Callers do
/// their own work, on their own threads, in short `Turn`s. The functions here take their own turns.
class Driver {
 public:
  Driver(std::unique_ptr<Kv> kv, std::unique_ptr<BlobStore> blobs, NodeOptions options);
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  ~Driver();

  /// These three need no turn.
  BlobStore& blobs() { return *blobs_; }
  [[nodiscard]] bool online() const { return options_.online; }
  void sync() { store_.sync(); }

  NodeInfo info();
  void configure(const Settings& settings);

  /// Asks `done` now and after each poll. Returns false if the pace's deadline comes first.
  bool await(Pace& pace, const std::function<bool(Turn&)>& done);
  /// Empties the space's queues, so that its counts are exact.
  void finish_work(const SpaceId& space);
  /// The same, but leaves decrements to an engine that will get to them: they are better late.
  void finish_urgent_work(const SpaceId& space);
  /// Returns the bytes freed.
  std::uint64_t collect(Collector::Reason reason);

 private:
  friend class Turn;

  void listen();
  void open_network(const std::string& listen);
  void apply_settings();
  void remember_addresses();
  [[nodiscard]] bool relaying() const {
    return !options_.listen.empty() && options_.settings.relay_circuits > 0;
  }
  [[nodiscard]] Presence presence() const { return {options_.settings.name, addresses_}; }

  void start();
  void run(const std::stop_token& stop);
  /// One turn of the driver's thread. Returns when the next is due.
  Instant step();
  /// For the network's thread, which must not wait for a turn.
  void defer(std::function<void()> action);
  void moved(const std::vector<std::string>& addresses);
  void poll();

  // A turn guards everything from here to the bells.
  FairMutex mutex_;
  NodeOptions options_;
  std::unique_ptr<Kv> kv_;
  std::unique_ptr<BlobStore> blobs_;
  Store store_;
  std::unique_ptr<Engine> engine_;
  std::vector<std::string> addresses_;  ///< As advertised, now or when the node last listened.
  Notices notices_;
  Instant wake_ = never;  ///< The driver's thread sleeps no longer than this.

  Bell work_;    ///< For the driver's thread.
  Bell polled_;  ///< For callers that wait.
  std::mutex deferred_mutex_;
  std::vector<std::function<void()>> deferred_;

  // An offline node has neither until it first needs a peer.
  std::unique_ptr<Network> network_;
  std::jthread thread_;
};

/// Sole use of the store and the engine. Every other thread waits meanwhile, so a turn never runs a
/// caller's code. The node's calls also keep content and syncs out of their turns where they can;
/// the engine, which runs in turns, reads content and syncs during them.
class Turn {
 public:
  explicit Turn(Driver& driver) : driver_(driver), lock_(driver.mutex_) {}

  Store& store() { return driver_.store_; }
  Engine& engine() { return *driver_.engine_; }
  Notices& notices() { return driver_.notices_; }
  /// Throws `not_found`.
  Space& space(const SpaceId& id);
  [[nodiscard]] const std::vector<std::string>& addresses() const { return driver_.addresses_; }

  void need_network() { driver_.start(); }
  /// Must follow any change, so that peers and waiting callers hear of it.
  void poll() { driver_.poll(); }
  /// Polls, ends the turn, and returns once all changes so far are durable.
  void commit();

 private:
  Driver& driver_;
  std::unique_lock<FairMutex> lock_;
};

/// Keeps the engine at a task. Make and destroy it outside any turn, and read it during one.
template <class Task>
class Running {
 public:
  Running(Driver& driver, const SpaceId& space, Task task) : driver_(driver), space_(space) {
    Turn turn(driver);
    turn.space(space);
    turn.need_network();
    task_ = turn.engine().start(space, std::move(task));
    turn.poll();
  }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() {
    Turn turn(driver_);
    task_.reset();
    try {
      turn.poll();
    } catch (const std::exception& error) {
      log::warn("while ending a task: {}", error.what());
    }
  }

  /// As `Driver::await`, but throws if the space is dropped or stops, which ends its tasks.
  bool await(Pace& pace, const std::function<bool(Turn&)>& done) const {
    return driver_.await(pace, [&](Turn& turn) {
      turn.engine().require_running(turn.space(space_).id());
      return done(turn);
    });
  }

  const Task& operator*() const { return *task_; }
  const Task* operator->() const { return task_.get(); }

 private:
  Driver& driver_;
  SpaceId space_;
  std::shared_ptr<const Task> task_;
};

/// Throws `incomplete` if the space has been left, since no peer would ever answer.
void require_syncing(const Space& space);

}  // namespace driftless
