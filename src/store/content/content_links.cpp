// Passing counts on through links.
//
// A block's row says what its links count for now (`expanded`, `followed`), and its own counts say
// what they should count for. `propagate` closes that gap for one block, so doing it twice, late or
// in any order is harmless. Growth is done in the transaction that causes it, up to a budget.
// Shrinking always waits in the queue: the head that replaces an old one usually links to it, and
// would only have to count the whole history up again.
#include <algorithm>
#include <set>

#include "base/limits.h"
#include "driftless/error.h"
#include "model/ipld/links.h"
#include "store/content/content_tracker.h"

namespace driftless {
namespace {

Bytes block_key(const Cid& block) { return encode_targets({&block, 1}); }

Bytes trend_prefix(bool growing) { return Encoder().flag(!growing).take(); }

}  // namespace

std::vector<Cid> ContentTracker::targets(const Cid& block) const {
  if (!has_links(block.codec)) {
    return {};
  }
  const auto row = state_.tables.links.get(block_key(block));
  return row ? decode_targets(*row) : parse_targets(block).value_or(std::vector<Cid>());
}

std::optional<std::vector<Cid>> ContentTracker::parse_targets(const Cid& block) const {
  const auto blob = open(block.hash);
  if (!blob) {
    return std::nullopt;
  }
  std::vector<Cid> distinct;
  if (blob->location.size > limits::block_bytes) {
    return distinct;
  }
  Bytes bytes;
  try {
    bytes = blobs_.read(*blob, 0, blob->location.size);
    std::set<Cid> seen;
    for (const Cid& link : links_of(block.codec, bytes).targets) {
      const Cid target{counted_codecs[codec_index(link.codec)], link.hash};
      if (seen.insert(target).second) {
        distinct.push_back(target);
      }
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::corrupt) {
      throw;
    }
    if (bytes.size() != blob->location.size) {
      return std::nullopt;
    }
    // The bytes are right and do not parse. Every node finds the same: a block without links.
  }
  return distinct;
}

CodecSet ContentTracker::should_follow(const ContentRow::Counts& counts) const {
  return counts.selected > 0 ? followed_ : 0;
}

void ContentTracker::schedule(const Cid& block) {
  if (!has_links(block.codec)) {
    return;
  }
  const ContentRow& row = edit(block.hash);
  const ContentRow::Counts& counts = row.counts[codec_index(block.codec)];
  const CodecSet follow = should_follow(counts);
  if (counts.expanded ? (follow & ~counts.followed) != 0 : counts.kept > 0 && row.held()) {
    due_.push_back(block);
  } else if (counts.expanded && (counts.kept == 0 || follow != counts.followed)) {
    shrinking_ ? due_.push_back(block) : enqueue(Trend::shrinking, block);
  }
}

void ContentTracker::propagate(const Cid& block) {
  ContentRow& row = edit(block.hash);
  ContentRow::Counts& counts = row.counts[codec_index(block.codec)];
  const bool expand = counts.kept > 0 && (counts.expanded || row.held());
  const CodecSet follow = expand ? should_follow(counts) : 0;
  if (expand == counts.expanded && follow == counts.followed) {
    return;
  }
  const auto links = counts.expanded ? targets(block) : parse_targets(block);
  if (!links) {
    drop(block.hash);
    return;
  }

  const bool was_expanded = std::exchange(counts.expanded, expand);
  const CodecSet was_followed = std::exchange(counts.followed, follow);
  if (!expand) {
    state_.tables.links.erase(block_key(block));
  } else if (!was_expanded) {
    state_.tables.links.put(block_key(block), encode_targets(*links));
  }
  for (const Cid& target : *links) {
    if (expand != was_expanded) {
      keep(target, Referrer{.as = target.codec, .block = block}.encode(), expand);
    }
    if (const CodecSet bit = codec_bit(target.codec); (follow & bit) != (was_followed & bit)) {
      select(target, (follow & bit) != 0);
    }
  }
}

void ContentTracker::enqueue(Trend trend, const Cid& block) {
  const bool growing = trend == Trend::growing;
  const Bytes key = trend_prefix(growing) + block_key(block);
  if (!state_.tables.cascade.get(key)) {
    state_.tables.cascade.put(key, {});
    ++(growing ? state_.totals.growing : state_.totals.shrinking);
  }
}

void ContentTracker::take_queued(Trend trend) {
  const bool growing = trend == Trend::growing;
  const auto queue = starting_with(trend_prefix(growing));
  for (const auto& [key, value] : state_.tables.cascade.first(limits::cascade_step, queue)) {
    state_.tables.cascade.erase(key);
    --(growing ? state_.totals.growing : state_.totals.shrinking);
    due_.push_back(decode_targets(ByteView(key).substr(1)).front());
  }
}

void ContentTracker::grow() { take_queued(Trend::growing); }

void ContentTracker::shrink() {
  take_queued(Trend::shrinking);
  shrinking_ = true;
}

void ContentTracker::refollow() {
  std::optional<Bytes>& next = state_.totals.refollow;
  const auto rows = state_.tables.links.first(limits::cascade_step, {.begin = *next});
  for (const auto& [key, value] : rows) {
    schedule(decode_targets(key).front());
  }
  next = rows.empty() ? std::nullopt : std::optional(just_after(rows.back().first));
}

void ContentTracker::cascade() {
  for (std::size_t steps = 0; !due_.empty(); ++steps) {
    const Cid block = due_.front();
    due_.pop_front();
    if (steps < limits::cascade_step) {
      propagate(block);
    } else {
      enqueue(shrinking_ ? Trend::shrinking : Trend::growing, block);
    }
  }
  shrinking_ = false;
}

}  // namespace driftless
