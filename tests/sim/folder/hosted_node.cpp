#include "sim/folder/hosted_node.h"

#include "base/fail.h"
#include "sim/folder/fs/lending_disk.h"

namespace driftless::sim {
namespace {

/// The longest that an event waits for a poll, and what a poll is taken to have cost.
constexpr Duration poll_lag = 100us;
constexpr Duration poll_cost = 20us;
/// The longest that most jobs wait to run, and then to be reported.
constexpr Duration job_lag = 2ms;

/// Unwinds a process that has died. The product catches only `Error`.
struct ProcessDeath {};

}  // namespace

/// It fails with an `Error` once the process has died, because destructors write to it too.
class HostedNode::MortalKv final : public Kv {
 public:
  explicit MortalKv(HostedNode& node) : node_(node) {}

  std::optional<Bytes> get(ByteView key) override { return node_.rows_.get(key); }
  void scan(ByteView begin, ByteView end, Direction direction, const RowVisitor& visit) override {
    node_.rows_.scan(begin, end, direction, visit);
  }
  void write(const Batch& batch) override { living().write(batch); }
  void erase_range(ByteView begin, ByteView end) override { living().erase_range(begin, end); }
  std::unique_ptr<Kv> snapshot() override { return node_.rows_.snapshot(); }
  void sync() override { living().sync(); }

 private:
  Kv& living() {
    if (!node_.survives_change()) {
      fail(ErrorCode::failed, "the process has died");
    }
    return node_.rows_;
  }

  HostedNode& node_;
};

HostedNode::HostedNode(World& world, const platform::Clock& clock, const Volume& volume,
                       Hooks hooks)
    : world_(world),
      clock_(clock),
      volume_(volume),
      hooks_(std::move(hooks)),
      host_(world.network.add_host({.latency = world.dice.one_of<Duration>({1ms, 5ms, 40ms}),
                                    .version = world.dice.one_in(4) ? 1U : 2U})),
      poll_(world.timeline, [this] { act([&] { StoreLock(node_->driver()).poll(); }); }),
      workers_(world, {.run = [this](const auto& call) { act(call); },
                       .report = [this](const JobDone& done) { deliver(done); }}) {}

HostedNode::~HostedNode() { die(); }

Environment HostedNode::environment() {
  const auto verify = [this](const PublicKey& key, ByteView message, const Signature& signature) {
    return world_.verify(key, message, signature);
  };
  const auto stat_of = [this](const std::string& path) {
    const InodePtr inode = volume_.at_path(path);
    return inode ? std::optional(Volume::stat(*inode)) : std::nullopt;
  };
  return {[this] { return clock_.wall(); }, Random(world_.dice.seed()), verify, stat_of};
}

void HostedNode::start() {
  world_.narrate("n{} starts", host_);
  const NodeOptions options{.advertise = {Network::address_of(host_)},
                            .discovery = {.members = false, .lan = false, .portmap = false},
                            .settings = {.reserve = 0}};
  node_ = std::make_unique<LocalNode>("", std::make_unique<MortalKv>(*this),
                                      open_blobs(std::make_shared<LendingDisk>(disk_, volume_)),
                                      options, static_cast<DriverHost*>(this));
  store_ = &StoreLock(node_->driver()).store();
  id_ = store_->node_id();
  world_.network.attach(host_, id_, [this](WireEvent event) { deliver(std::move(event)); });
  poll_.set_by(now());
}

void HostedNode::deliver(WireEvent event) {
  act([&] {
    if (const auto* received = std::get_if<Received>(&event)) {
      hooks_.received(*received);
    }
    poll_.set_by(now() + world_.dice.up_to(poll_lag));
    StoreLock(node_->driver()).engine().handle(std::move(event), now());
  });
}

void HostedNode::deliver(const JobDone& done) {
  act([&] {
    poll_.set_by(now() + world_.dice.up_to(poll_lag));
    StoreLock(node_->driver()).engine().handle(done);
  });
}

void HostedNode::start_job(JobPtr job) { workers_.start(std::move(job), job_lag); }

void HostedNode::polled(std::vector<WireAction> actions, Instant wake) {
  if (dead_) {
    return;
  }
  hooks_.polled();
  for (WireAction& action : actions) {
    if (const auto* send = std::get_if<Send>(&action)) {
      hooks_.sent(*send);
    }
    world_.network.perform(host_, std::move(action));
  }
  poll_.set_by(std::max(wake, now() + poll_cost));
}

bool HostedNode::act(const std::function<void()>& call) {
  if (!is_up()) {
    return false;
  }
  ++calls_;
  try {
    call();
  } catch (const ProcessDeath&) {
    invariant(dead_, "only a dead process is unwound");
  } catch (const Error&) {
    if (!dead_) {
      throw;
    }
  }
  if (--calls_ == 0 && dead_) {
    end_process();
  }
  return is_up();
}

void HostedNode::crash(Crash how) {
  planned_ = how;
  act([&] { die(); });
}

void HostedNode::crash_after(Crash how, std::uint64_t changes) {
  planned_ = how;
  changes_left_ = changes;
}

void HostedNode::die() {
  dead_ = true;
  disk_->halt_after(0);
}

bool HostedNode::survives_change() {
  if (!dead_ && changes_left_-- == 0) {
    die();
  }
  return !dead_;
}

void HostedNode::before_call(bool changes) {
  if (changes ? !survives_change() : dead_) {
    throw ProcessDeath();
  }
}

void HostedNode::end_process() {
  const bool cut = planned_ == Crash::power_cut;
  world_.narrate("n{} {}", host_, cut ? "loses power" : "is killed");
  world_.network.detach(host_, cut ? Ending::silence : Ending::reset);
  hooks_.ending();
  workers_.clear();
  node_.reset();
  dead_ = false;
  cancel_crash();
  disk_->restart();
  if (cut) {
    rows_.lose_power(world_.dice.below(rows_.unsynced_writes() + 1));
    disk_->power_cut(world_.dice.below(UINT64_MAX));
  }
  hooks_.ended(planned_);
}

}  // namespace driftless::sim
