#include "sim/simulator/workers.h"

namespace driftless::sim {

void Workers::start(JobPtr job, Duration usual) {
  jobs_.emplace(++started_, std::move(job));
  world_.timeline.after(delay(usual), [this, number = started_, usual] { run(number, usual); });
}

Duration Workers::delay(Duration usual) {
  return world_.dice.up_to(world_.dice.one_in(16) ? 20 * usual : usual);
}

void Workers::run(std::uint64_t number, Duration usual) {
  if (const auto found = jobs_.find(number); found != jobs_.end()) {
    hooks_.run([job = found->second.get()] { job->run(); });
    world_.timeline.after(delay(usual), [this, number] { report(number); });
  }
}

void Workers::report(std::uint64_t number) {
  if (auto found = jobs_.extract(number)) {
    hooks_.report({std::move(found.mapped())});
  }
}

}  // namespace driftless::sim
