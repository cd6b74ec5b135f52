// Leaves the groups that are all zeros out of a slice on the wire.
#pragma once

#include <cstdint>

#include "wire.pb.h"

namespace driftless {

/// Takes such groups out of the slice's data, and lists them in its `zero_groups`.
void omit_zero_groups(wire::Slice& slice);
/// Reverses that. A false list gives wrong data, which then fails verification.
void restore_zero_groups(wire::Slice& slice);
/// Returns about how long the data is once that has been done.
std::uint64_t restored_size(const wire::Slice& slice);

}  // namespace driftless
