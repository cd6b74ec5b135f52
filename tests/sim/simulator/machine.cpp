#include "sim/simulator/machine.h"

#include "base/fail.h"
#include "blobs/layout.h"

namespace driftless::sim {
namespace {

/// What a poll that asks for another at once is taken to have cost.
constexpr Duration poll_time = 20us;

/// Unwinds a process that has died. The product catches only `Error`.
struct Death {};

}  // namespace

/// A database that dies at a chosen call, or with the disk beside it, and then changes no more.
class Machine::MortalKv final : public Kv {
 public:
  explicit MortalKv(MemoryDisk& disk) : disk_(disk) {}

  std::optional<Bytes> get(ByteView key) override { return rows_.get(key); }
  void scan(ByteView begin, ByteView end, Direction direction, const RowVisitor& visit) override {
    rows_.scan(begin, end, direction, visit);
  }
  void write(const Batch& batch) override {
    if (lives()) {
      rows_.write(batch);
    }
  }
  void erase_range(ByteView begin, ByteView end) override {
    if (lives()) {
      rows_.erase_range(begin, end);
    }
  }
  std::unique_ptr<Kv> snapshot() override { return rows_.snapshot(); }
  void sync() override {
    if (lives()) {
      rows_.sync();
    }
  }

  void die_after(std::uint64_t calls) {
    calls_left_ = calls;
    last_disk_call_ = disk_.calls() + calls;
    disk_.halt_after(calls);
  }
  [[nodiscard]] bool is_dead() const { return dead_ || disk_.calls() > last_disk_call_; }
  void die() {
    dead_ = true;
    disk_.halt_after(0);
  }
  void revive() {
    dead_ = false;
    calls_left_ = last_disk_call_ = UINT64_MAX;
    disk_.restart();
  }
  void lose_power(Dice& dice) { rows_.lose_power(dice.below(rows_.unsynced_writes() + 1)); }

 private:
  bool lives() {
    if (!dead_ && (is_dead() || calls_left_-- == 0)) {
      die();
      throw Death();
    }
    return !dead_;
  }

  MemoryKv rows_{true};
  MemoryDisk& disk_;
  bool dead_ = false;
  std::uint64_t calls_left_ = UINT64_MAX;
  std::uint64_t last_disk_call_ = UINT64_MAX;
};

Machine::Machine(World& world, const MachineOptions& options)
    : world_(world),
      options_(options),
      host_(world.network.add_host(options.line)),
      kv_(std::make_unique<MortalKv>(*disk_)),
      workers_(world,
               {.run = [this](const auto& call) { survives(call); },
                .report = [this](const JobDone& done) { act([&] { engine_->handle(done); }); }}) {
  start();
}

Machine::~Machine() { kv_->die(); }

Environment Machine::environment() {
  const auto clock = [this] {
    const Duration since = World::first_day + options_.skew + world_.timeline.elapsed();
    return static_cast<Timestamp>(std::max(since, Duration()).count());
  };
  const auto verify = [this](const PublicKey& key, ByteView message, const Signature& signature) {
    return world_.verify(key, message, signature);
  };
  return {.clock = clock,
          .random = Random(world_.dice.seed()),
          .verify = verify,
          .loaded_spaces = options_.loaded_spaces};
}

void Machine::start() {
  invariant(!is_up(), "a machine that starts is down");
  world_.narrate("n{} starts", host_);
  ++starts_;
  blobs_ = open_blobs(disk_);
  store_ = std::make_unique<Store>(*kv_, *blobs_, environment());
  id_ = store_->node_id();
  Advertisement advertisement{.name = fmt::format("n{}", host_)};
  if (options_.line.listens) {
    advertisement.addresses = {address()};
  }
  engine_ = std::make_unique<Engine>(*store_, EngineOptions{.online = options_.online,
                                                            .dial_members = options_.dial_members,
                                                            .advertisement = advertisement,
                                                            .use_relays = options_.use_relays,
                                                            .relaying = options_.line.listens});
  world_.network.line(host_) = options_.line;
  world_.network.attach(host_, id_, [this](WireEvent event) {
    act([&] { engine_->handle(std::move(event), world_.timeline.now()); });
  });
  poll_by(world_.timeline.now());
}

bool Machine::survives(const std::function<void()>& call) {
  try {
    call();
  } catch (const Death&) {
    // Dealt with below, once the call's frames have gone.
  } catch (const Error&) {
    if (!kv_->is_dead()) {
      throw;
    }
  }
  if (kv_->is_dead()) {
    crash(planned_);
  }
  return is_up();
}

bool Machine::act(const std::function<void()>& call) {
  invariant(is_up(), "a machine that is used is up");
  poll_by(world_.timeline.now() + world_.dice.up_to(options_.lag));
  return survives(call);
}

void Machine::poll_by(Instant when) {
  next_poll_ = std::min(next_poll_, when);
  if (next_poll_ != never && (alarms_.empty() || next_poll_ < *alarms_.begin())) {
    alarms_.insert(next_poll_);
    world_.timeline.at(next_poll_, [this] {
      alarms_.erase(alarms_.begin());
      if (next_poll_ <= world_.timeline.now()) {
        poll();
      }
      poll_by(never);
    });
  }
}

void Machine::poll() {
  ++polls_;
  const Instant now = world_.timeline.now();
  next_poll_ = never;
  Output output;
  if (!survives([&] { output = engine_->poll(now); })) {
    return;
  }
  next_poll_ = std::max(output.wake, now + poll_time);
  for (WireAction& action : output.actions) {
    world_.network.perform(host_, std::move(action));
  }
  for (JobPtr& job : output.jobs) {
    workers_.start(std::move(job), options_.job_lag);
  }
  std::ranges::move(output.transient_events, std::back_inserter(transient_events_));
  if (engine_->has_twin(world_.timeline.now())) {
    violate("n{} believes that another node has its identity", host_);
  }
  if (after_poll) {
    after_poll();
  }
}

void Machine::stop() {
  world_.narrate("n{} stops", host_);
  Output output;
  if (survives([&] {
        output = engine_->stop();
        store_->sync();
      })) {
    for (WireAction& action : output.actions) {
      world_.network.perform(host_, std::move(action));
    }
    kv_->revive();
    end_process(Ending::reset);
  }
}

void Machine::crash(Crash how) {
  world_.narrate("n{} {}", host_, how == Crash::kill ? "is killed" : "loses power");
  kv_->die();
  end_process(how == Crash::kill ? Ending::reset : Ending::silence);
  kv_->revive();
  if (how == Crash::power_cut) {
    ++power_cuts_;
    kv_->lose_power(world_.dice);
    disk_->power_cut(world_.dice.below(UINT64_MAX));
  }
}

void Machine::end_process(Ending ending) {
  world_.network.detach(host_, ending);
  next_poll_ = never;
  workers_.clear();
  engine_.reset();
  store_.reset();
  blobs_.reset();
}

void Machine::crash_after(Crash how, std::uint64_t calls) {
  planned_ = how;
  kv_->die_after(calls);
}

void Machine::cancel_crash() { kv_->revive(); }

void Machine::rot(const StoredBlob& blob) {
  const Location& location = blob.location;
  const auto suffix = location.kind == Location::Kind::packed ? layout::pack : layout::data;
  for (const char* folder : {layout::sealed, layout::open}) {
    if (const auto file = disk_->open(layout::name(folder, location.file, suffix))) {
      const std::uint64_t offset = location.offset + world_.dice.below(location.size);
      Bytes byte = Extent{file}.read(offset, 1);
      ++byte.at(0);
      file->write(offset, byte);
      file->sync();
      rotted_.insert(blob.hash);
      return;
    }
  }
  violate("n{} has no file for a blob that it holds", host_);
}

}  // namespace driftless::sim
