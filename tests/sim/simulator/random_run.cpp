#include "sim/simulator/random_run.h"

#include "sim/simulator/frames.h"
#include "sim/simulator/users.h"
#include "store/verify/verify.h"

namespace driftless::sim {
namespace {

/// Long enough to visit each of a dozen members, at one every five minutes, several times.
constexpr Duration discovery_patience = 6h;
/// Long enough for half-open connections to die and for the longest backoff to end.
constexpr Duration pinned_patience = 20min;

/// What goes wrong around the users.
class Faults {
 public:
  Faults(Swarm& swarm, const Character& character)
      : swarm_(swarm), dice_(swarm.dice), character_(character) {}

  void strike() {
    Member& member = dice_.among(swarm_.members());
    const std::uint64_t choice = dice_.below(5);
    if (!member.machine().is_up()) {
      restart(member.machine());
    } else if (choice < 2 && character_.network_faults) {
      disturb_network(member.host(), dice_.below(swarm_.machines().size()));
    } else if (choice < 4 && character_.crashes) {
      crash(member.machine());
    } else if (character_.disk_faults) {
      damage_disk(member);
    } else if (character_.wrong_clocks) {
      swarm_.narrate("n{}'s clock goes back", member.host());
      member.machine().options().skew -= dice_.up_to(1h);
    }
  }

  void heal() {
    swarm_.narrate("all is healed");
    swarm_.network.heal();
    for (Machine& machine : swarm_.machines()) {
      machine.cancel_crash();
      machine.disk().set_capacity({});
      if (!machine.is_up()) {
        restart(machine);
      }
    }
  }

 private:
  void restart(Machine& machine) {
    machine.start();
    for (Member& member : swarm_.members()) {
      if (&member.machine() == &machine) {
        check_safety(member);
        // Only sometimes, since verifying finishes queued work that the engine should find itself.
        if (dice_.one_in(2)) {
          check_rows(member);
        }
      }
    }
  }

  void disturb_network(HostId a, HostId b) {
    Network& network = swarm_.network;
    const std::uint64_t choice = dice_.below(8);
    if (choice < 3) {
      swarm_.narrate("n{} and n{} are cut{}", a, b, choice == 0 ? ", silently" : "");
      network.cut(a, b, choice == 0 ? Ending::silence : Ending::reset);
    } else if (choice < 5) {
      swarm_.narrate("n{} and n{} are parted", a, b);
      network.partition(a, b);
    } else if (choice == 5) {
      const std::uint64_t bytes = dice_.between(1, dice_.one_of({2 * kib, 20 * kib, 300 * kib}));
      swarm_.narrate("n{}'s connections break after {} bytes", a, bytes);
      network.cut_after(a, bytes);
    } else if (choice == 6) {
      swarm_.narrate("n{} stops reading", a);
      network.set_reading(a, false);
    } else {
      swarm_.narrate("the network is mended");
      network.heal();
    }
  }

  void crash(Machine& machine) {
    const Crash how = dice_.one_of({Crash::kill, Crash::power_cut, Crash::power_cut});
    const std::uint64_t choice = dice_.below(5);
    if (choice == 0) {
      machine.stop();
    } else if (choice < 3) {
      machine.crash(how);
    } else {
      swarm_.narrate("n{} is about to crash", machine.host());
      machine.crash_after(how, dice_.below(12));
    }
    if (!machine.is_up() && dice_.one_in(2)) {
      restart(machine);
    }
  }

  void damage_disk(Member& member) {
    Machine& machine = member.machine();
    machine.cancel_crash();
    if (dice_.one_in(3)) {
      swarm_.narrate("n{}'s disk is nearly full", machine.host());
      machine.disk().set_capacity(machine.disk().used_bytes() + dice_.below(100 * kib));
    } else if (const auto held = held_blobs(member.space(), {}, 16); !held.empty()) {
      const StoredBlob& blob = dice_.among(held);
      swarm_.narrate("{} rots on n{}", short_name(blob.hash), machine.host());
      machine.rot(blob);
    }
  }

  Swarm& swarm_;
  Dice& dice_;
  const Character& character_;
};

}  // namespace

Tally& Tally::operator+=(const Tally& other) {
  for (const auto field : {&Tally::machines, &Tally::writes, &Tally::restarts, &Tally::power_cuts,
                           &Tally::verdicts, &Tally::waits, &Tally::bytes, &Tally::trace}) {
    this->*field += other.*field;
  }
  return *this;
}

Tally run_seed(std::uint64_t seed) {
  Tally tally;
  Swarm swarm(seed);
  swarm.network.add_tap([&](const Passage& passage, const Bytes& frame) {
    const auto time = static_cast<std::uint64_t>(swarm.timeline.elapsed().count());
    const std::uint64_t start = short_hash({}, ByteView(frame).substr(0, 256));
    tally.trace = (tally.trace * 31) + time + passage.to + frame.size() + start;
    return true;
  });
  const Character character(swarm.dice);
  swarm.narrate("members are {}", character.discovery ? "discovered" : "pinned");
  if (character.prefixes || character.scopes) {
    guard_secrets(swarm);
  }
  Users users(swarm, character, tally);
  Faults faults(swarm, character);

  for (std::size_t step = 0; step < character.steps; ++step) {
    swarm.dice.one_in(3) ? faults.strike() : users.act();
    const auto pause = swarm.dice.one_of<Duration>({0ms, 5ms, 100ms, 100ms, 1s, 1s, 3s});
    swarm.run_for(swarm.dice.up_to(swarm.dice.one_in(40) ? 3min : pause));
  }

  faults.heal();
  const Duration patience = character.discovery ? discovery_patience : pinned_patience;
  swarm.settle(patience);
  users.leave_off();
  for (Machine& machine : swarm.machines()) {
    machine.act([] {});
  }
  check_silence(swarm);
  swarm.settle(patience);
  for (Member& member : swarm.members()) {
    check_safety(member);
    check_rows(member);
  }

  for (const Machine& machine : swarm.machines()) {
    ++tally.machines;
    tally.restarts += machine.starts() - 1;
    tally.power_cuts += machine.power_cuts();
  }
  tally.bytes = swarm.traffic();
  return tally;
}

}  // namespace driftless::sim
