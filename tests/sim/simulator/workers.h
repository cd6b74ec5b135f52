#pragma once

#include <cstdint>
#include <functional>
#include <map>

#include "sim/simulator/world.h"
#include "sync/job.h"

namespace driftless::sim {

/// Takes the place of a process's worker threads. Each job runs after a seeded delay, and is
/// reported after another, so jobs overtake one another and the engine goes on meanwhile.
class Workers {
 public:
  struct Hooks {
    /// Runs a call in the process, which may die in it.
    std::function<void(const std::function<void()>&)> run;
    std::function<void(JobDone)> report;
  };

  Workers(World& world, Hooks hooks) : world_(world), hooks_(std::move(hooks)) {}

  /// Most delays are up to `usual`, and a few are many times as long.
  void start(JobPtr job, Duration usual);
  /// The process has ended, and its jobs with it.
  void clear() { jobs_.clear(); }

 private:
  Duration delay(Duration usual);
  void run(std::uint64_t number, Duration usual);
  void report(std::uint64_t number);

  World& world_;
  Hooks hooks_;
  std::map<std::uint64_t, JobPtr> jobs_;
  std::uint64_t started_ = 0;
};

}  // namespace driftless::sim
