#include "store/event_numbers.h"

#include <algorithm>

#include "base/limits.h"

namespace driftless {

std::optional<EventNumbers::Run> EventNumbers::after(const Run& run) const {
  const auto rows = offsets_.first(1, {.begin = just_after(number_key(run.offset))});
  if (rows.empty()) {
    return std::nullopt;
  }
  return Run{key_number(rows.front().first), key_number(rows.front().second)};
}

// An offset also counts for the rows before its run, so an app may step back from a number.
std::optional<EventNumbers::Run> EventNumbers::find(std::uint64_t number, Seq end) const {
  const Run run = run_at(number);
  const auto next = after(run);
  return number - run.offset <= (next ? next->start : end) ? std::optional(run) : std::nullopt;
}

void EventNumbers::start_run(Seq end, Timestamp now, std::uint64_t random) {
  offsets_.put(number_key(next_offset(end, now, random)), number_key(end));
}

void EventNumbers::renumber(Seq end, Timestamp now, std::uint64_t random) {
  const std::uint64_t offset = next_offset(end, now, random);
  for (const auto& [key, row] : offsets_.first(SIZE_MAX)) {
    offsets_.erase(key);
  }
  offsets_.put(number_key(offset), number_key(0));
}

EventNumbers::Run EventNumbers::run_at(std::uint64_t number) const {
  Run run;
  const auto take = [&](ByteView key, ByteView row) {
    run = {key_number(key), key_number(row)};
    return false;
  };
  offsets_.scan({.end = just_after(number_key(number))}, take, Direction::backward);
  return run;
}

std::uint64_t EventNumbers::next_offset(Seq end, Timestamp now, std::uint64_t random) const {
  const std::uint64_t clock = std::min<std::uint64_t>(now, limits::event_number_clock);
  return std::max(last().offset + end + 1, clock) + (random % limits::event_number_spread);
}

}  // namespace driftless
