#include "sync/fetch/walker.h"

#include <algorithm>

#include "base/limits.h"
#include "driftless/error.h"
#include "model/ipld/links.h"

namespace driftless {

void Walker::start(RemoteProvider& provider, const std::vector<Root>& roots) {
  const Space& space = provider.peer.space;
  const bool goes_on = std::ranges::any_of(
      roots, [&](const Root& root) { return expected_.contains(root.block.hash); });
  const std::uint64_t growth = 2 * useful_ >= received_ ? limits::walk_growth : 1;
  const std::uint64_t budget = goes_on ? std::min(useful_ * growth, limits::walk_blocks) : 0;
  if (!goes_on) {
    stops_.clear();
  }
  expected_.clear();
  std::vector<Cid> blocks;
  for (const auto& [block, basis] : roots) {
    blocks.push_back(block);
    expected_.emplace(block.hash, block.codec);
    if (basis && stops_.size() < limits::ask_page) {
      stops_.insert(*basis);
    }
  }

  wire::Frame frame;
  wire::Walk& walk = *frame.mutable_walk();
  walk.set_roots(encode_targets(blocks));
  walk.set_budget(static_cast<std::uint32_t>(budget));
  walk.set_codecs(space.config().links);
  for (const Hash& stop : stops_) {
    *walk.mutable_stops() += provider.peer.may_know(stop) ? stop.encoded() : "";
  }
  provider.peer.channel.send(frame);
  provider.walking = true;
  provider_ = &provider;
  ceiling_ = space.totals().last_want;
  received_ = useful_ = 0;
}

bool Walker::expects(const RemoteProvider& provider, const Hash& hash, ByteView bytes) {
  if (&provider != provider_) {
    return false;
  }
  ++received_;
  const Space& space = provider.peer.space;
  const auto block = expected_.extract(hash);
  if (!block || space.content().find(hash).held()) {
    return false;
  }
  ++useful_;
  try {
    for (const Cid& target : links_of(block.mapped(), bytes).targets) {
      if (has_links(target.codec) && (space.config().links & codec_bit(target.codec)) != 0 &&
          expected_.size() < 2 * limits::walk_blocks) {
        expected_.emplace(target.hash, target.codec);
      }
    }
  } catch (const Error&) {
    // It is held all the same, as a block without links.
    return true;
  }
  return true;
}

void Walker::end(const RemoteProvider& provider) {
  if (&provider == provider_) {
    provider_ = nullptr;
  }
}

}  // namespace driftless
