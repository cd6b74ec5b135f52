#pragma once

#include <functional>

#include "store/space.h"

namespace driftless {

/// Returns work for a job that checks the signatures of the seals in a frame, or nothing if there
/// are too few to be worth one. The work decides nothing: `Space::admit` checks each seal again,
/// which costs little if `Environment::verify` remembers its answers.
std::function<void()> seal_check(const Space& space, ByteView frame);

}  // namespace driftless
