#include "sync/fetch/zero_groups.h"

#include <bit>

#include "base/limits.h"
#include "base/zeros.h"

namespace driftless {

using limits::group_bytes;

void omit_zero_groups(wire::Slice& slice) {
  Bytes& data = *slice.mutable_data();
  std::uint32_t zeros = 0;
  // A short last group is always sent, so the receiver need not work out its length.
  for (std::uint64_t group = data.size() / group_bytes; group-- > 0;) {
    if (is_zeros(ByteView(data).substr(group * group_bytes, group_bytes))) {
      data.erase(group * group_bytes, group_bytes);
      zeros |= 1U << group;
    }
  }
  slice.set_zero_groups(zeros);
}

void restore_zero_groups(wire::Slice& slice) {
  Bytes& data = *slice.mutable_data();
  for (std::uint64_t group = 0; group < limits::slice_groups; ++group) {
    if (((slice.zero_groups() >> group) & 1U) != 0 && group * group_bytes <= data.size()) {
      data.insert(group * group_bytes, group_bytes, '\0');
    }
  }
  slice.clear_zero_groups();
}

std::uint64_t restored_size(const wire::Slice& slice) {
  const auto zero_groups = static_cast<std::uint64_t>(std::popcount(slice.zero_groups()));
  return slice.data().size() + (std::min(zero_groups, limits::slice_groups) * group_bytes);
}

}  // namespace driftless
