// One simulated computer: its disks, and the store and engine that run on them, with their driver.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "blobs/open.h"
#include "sim/simulator/workers.h"
#include "sync/engine.h"

namespace driftless::sim {

struct MachineOptions {
  Line line;
  bool online = true;
  bool dial_members = false;
  bool use_relays = true;  ///< Only if it dials members.
  Duration skew{};         ///< Of its wall clock, which stops at 1970.
  /// The longest that events wait for a poll, as they do behind a busy thread.
  Duration lag = 100us;
  /// The longest that most jobs wait to run, and then to be reported.
  Duration job_lag = 100us;
  std::size_t loaded_spaces = 1024;
};

enum class Crash : std::uint8_t {
  kill,       ///< The process dies; all that it wrote stays.
  power_cut,  ///< What was not synced is lost or torn, and peers are not told.
};

class Machine {
 public:
  /// It starts at once.
  Machine(World& world, const MachineOptions& options);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine();

  [[nodiscard]] HostId host() const { return host_; }
  [[nodiscard]] std::string address() const { return Network::address_of(host_); }
  [[nodiscard]] const NodeId& id() const { return id_; }
  [[nodiscard]] bool is_up() const { return engine_ != nullptr; }
  /// Changes take hold at the next start, but for the clock's, which do at once.
  MachineOptions& options() { return options_; }
  World& world() { return world_; }

  /// Only while it is up. Whatever changes them goes through `act`.
  Store& store() { return *store_; }
  Engine& engine() { return *engine_; }
  /// Runs a user's call, and has the engine polled. Returns false if the machine died in it.
  bool act(const std::function<void()>& call);

  void start();
  void stop();
  void crash(Crash how);
  /// Crashes in the midst of whatever it is doing, after this many more writes to its database
  /// or calls to its disk.
  void crash_after(Crash how, std::uint64_t calls);
  void cancel_crash();
  /// Alters a byte of a held blob, behind the store's back.
  void rot(const StoredBlob& blob);
  [[nodiscard]] bool has_rotted(const Hash& hash) const { return rotted_.contains(hash); }
  [[nodiscard]] bool has_any_rot() const { return !rotted_.empty(); }
  MemoryDisk& disk() { return *disk_; }

  /// All of the engine's transient events so far.
  [[nodiscard]] const std::vector<TransientEvent>& transient_events() const {
    return transient_events_;
  }
  [[nodiscard]] std::uint64_t polls() const { return polls_; }
  [[nodiscard]] std::uint64_t starts() const { return starts_; }
  [[nodiscard]] std::uint64_t power_cuts() const { return power_cuts_; }
  /// Called after each poll, so that a finished task can be judged before anything else happens.
  std::function<void()> after_poll;

 private:
  class MortalKv;

  Environment environment();
  bool survives(const std::function<void()>& call);
  void poll_by(Instant when);
  void poll();
  void end_process(Ending ending);

  World& world_;
  MachineOptions options_;
  HostId host_;
  NodeId id_;
  std::shared_ptr<MemoryDisk> disk_ = memory_disk();
  std::unique_ptr<MortalKv> kv_;
  std::unique_ptr<BlobStore> blobs_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<Engine> engine_;
  Workers workers_;

  Crash planned_ = Crash::kill;
  Instant next_poll_ = never;
  std::set<Instant> alarms_;  ///< When the timeline will look at `next_poll_`.
  std::set<Hash> rotted_;
  std::vector<TransientEvent> transient_events_;
  std::uint64_t polls_ = 0;
  std::uint64_t starts_ = 0;
  std::uint64_t power_cuts_ = 0;
};

}  // namespace driftless::sim
