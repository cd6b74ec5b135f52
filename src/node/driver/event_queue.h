#pragma once

#include <list>
#include <optional>
#include <vector>

#include "sync/engine.h"

namespace driftless {

/// Holds the network's events on their way to the engine. It gives them a few milliseconds' worth
/// at a time, so that callers get the lock in between. A frame with many seals waits for a job to
/// check them, and only the later events of its own connection wait with it.
class EventQueue {
 public:
  /// Whether so little is waiting that more should be taken from the network.
  [[nodiscard]] bool has_room() const;
  void add(std::vector<WireEvent> events);
  /// Returns whether more could be given at once. Otherwise the rest waits for a job.
  bool deliver(Engine& engine);

 private:
  struct Waiting {
    WireEvent event;
    /// The engine has been asked to prepare it once this is set, and may have needed no job.
    std::optional<Future<void>> preparation;
  };

  std::list<Waiting> waiting_;
  std::size_t bytes_ = 0;
};

}  // namespace driftless
