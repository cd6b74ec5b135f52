// What the machines of one simulation share.
#pragma once

#include <fmt/core.h>

#include <cstdlib>
#include <stdexcept>
#include <unordered_set>

#include "base/log.h"
#include "sim/simulator/catalog.h"
#include "sim/simulator/network.h"

namespace driftless::sim {

/// The product has broken a promise.
class Violation : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Args>
[[noreturn]] void violate(fmt::format_string<Args...> format, Args&&... args) {
  throw Violation(fmt::format(format, std::forward<Args>(args)...));
}

struct World {
  /// Where a right wall clock stands when a simulation begins: early in 2027.
  static constexpr Duration first_day = 1'800'000'000s;

  explicit World(std::uint64_t seed) : dice(seed) {}
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  /// Tells what happens, if anybody is listening.
  template <class... Args>
  void narrate(fmt::format_string<Args...> format, Args&&... args) const {
    if (tracing) {
      fmt::print("{:12.6f} {}\n", std::chrono::duration<double>(timeline.elapsed()).count(),
                 fmt::format(format, std::forward<Args>(args)...));
    }
  }

  /// Turns the trace and the product's log on if `DRIFTLESS_SIM_TRACE` is set, and otherwise off.
  void trace_if_asked() {
    tracing = std::getenv("DRIFTLESS_SIM_TRACE") != nullptr;
    log::configure(tracing ? log::Level::debug : log::Level::off, log::Format::text);
  }

  bool verify(const PublicKey& key, ByteView message, const Signature& signature) {
    const Digest claim = blake3({key.bytes(), signature.bytes(), message});
    return verified.contains(claim) ||
           (verify_signature(key, message, signature) && verified.insert(claim).second);
  }

  Dice dice;
  Timeline timeline;
  Network network{timeline, dice};
  Catalog catalog{dice};
  bool tracing = false;
  /// Signatures that some machine has found good, so that each is checked once in a simulation.
  std::unordered_set<Digest> verified;
};

}  // namespace driftless::sim
