#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "blobs/open.h"
#include "node/local_node.h"
#include "sim/folder/alarm.h"
#include "sim/folder/fs/volume.h"
#include "sim/simulator/machine.h"

namespace driftless::sim {

/// A `LocalNode` on the simulator's clock and network, whose lent files are those of a `Volume`.
/// Its database and blobs are on another disk, so syncing one of the two does nothing for the
/// other.
class HostedNode final : private DriverHost {
 public:
  struct Hooks {
    std::function<void(const Received&)> received;
    /// These two come while the node's lock is held.
    std::function<void()> polled;
    std::function<void(const Send&)> sent;
    /// The process is about to end, and all that uses the node must go.
    std::function<void()> ending;
    std::function<void(Crash)> ended;
  };

  HostedNode(World& world, const platform::Clock& clock, const Volume& volume, Hooks hooks);
  HostedNode(const HostedNode&) = delete;
  HostedNode& operator=(const HostedNode&) = delete;
  ~HostedNode() override;

  [[nodiscard]] HostId host() const { return host_; }
  [[nodiscard]] const NodeId& id() const { return id_; }
  [[nodiscard]] bool is_up() const { return node_ != nullptr && !dead_; }
  /// These two are only for while it is up. Calls to the node go through `act`.
  LocalNode& node() { return *node_; }
  Store& store() { return *store_; }
  MemoryDisk& disk() { return *disk_; }

  /// Runs a call in the node's process. Returns false if that is down, or died in the call.
  bool act(const std::function<void()>& call);
  void start();
  void crash(Crash how);
  /// Crashes after this many more changes to its database or its volume.
  void crash_after(Crash how, std::uint64_t changes);
  void cancel_crash() { changes_left_ = UINT64_MAX; }
  /// Comes before each call to the volume. It unwinds the process if that has died.
  void before_call(bool changes);
  /// From now on the process changes nothing, and nobody hears from it.
  void die();

 private:
  class MortalKv;

  Environment environment() override;
  [[nodiscard]] Instant now() const override { return world_.timeline.now(); }
  void start_job(JobPtr job) override;
  void polled(std::vector<WireAction> actions, Instant wake) override;

  void deliver(WireEvent event);
  void deliver(const JobDone& done);
  bool survives_change();
  void end_process();

  World& world_;
  const platform::Clock& clock_;
  const Volume& volume_;
  Hooks hooks_;
  HostId host_;
  NodeId id_;
  std::shared_ptr<MemoryDisk> disk_ = memory_disk();
  MemoryKv rows_{true};
  Alarm poll_;

  bool dead_ = false;
  Crash planned_ = Crash::kill;
  std::uint64_t changes_left_ = UINT64_MAX;
  int calls_ = 0;  ///< Those of `act` that are in progress.
  Store* store_ = nullptr;
  std::unique_ptr<LocalNode> node_;
  Workers workers_;
};

}  // namespace driftless::sim
