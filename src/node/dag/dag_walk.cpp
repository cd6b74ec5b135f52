#include "node/dag/dag_walk.h"

#include <algorithm>
#include <unordered_set>
#include <vector>

#include "base/fail.h"
#include "base/limits.h"
#include "model/ipld/car.h"
#include "model/ipld/dag_json.h"
#include "model/ipld/links.h"
#include "node/entries/blob_reader.h"

namespace driftless {
namespace {

/// Bytes that do not parse are a block without links, as in the store.
std::vector<Bytes> every_link(Codec codec, ByteView block) {
  if (codec == dag_json) {
    return dag_json_links(block);
  }
  std::vector<Bytes> links;
  try {
    visit_links(codec, block, [&](ByteView link) {
      AnyCid::from_link(link);
      links.emplace_back(link);
    });
  } catch (const Error&) {
    return {};
  }
  return links;
}

}  // namespace

std::optional<Bytes> held_block(Driver& driver, const SpaceId& space, const Cid& cid,
                                ProgressTracker& tracker) {
  const auto blob = open_blob(driver, space, cid.hash);
  if (blob && blob->location.size > limits::block_bytes) {
    fail(ErrorCode::invalid, "{} has {} bytes, and a block in a CAR file at most {}; use 'get'",
         cid.text(), blob->location.size, limits::block_bytes);
  }
  Bytes bytes;
  ByteRange range = all_bytes;
  const Sink append = [&](ByteView piece) { bytes += piece; };
  const bool whole = blob && read_held(driver, space, *blob, range, append, tracker);
  return whole ? std::optional(std::move(bytes)) : std::nullopt;
}

std::uint64_t DagWalk::run(const Cid& root) const {
  struct Step {
    Bytes link;
    std::size_t inline_depth = 0;  ///< It is that of the block that has the link.
  };
  std::vector<Step> ahead = {{binary_cid(root)}};
  std::unordered_set<Bytes> met;
  std::unordered_set<Hash> missing;
  while (!ahead.empty()) {
    const Step step = std::move(ahead.back());
    ahead.pop_back();
    if (!met.insert(step.link).second) {
      continue;
    }
    const AnyCid any = AnyCid::from_link(step.link);
    std::optional<Bytes> block;
    if (const std::optional<Cid> cid = any.supported()) {
      block = read(*cid);
      if (!block) {
        missing.insert(cid->hash);
      }
    } else if (any.is_identity()) {
      if (step.inline_depth == limits::inline_nesting) {
        fail(ErrorCode::corrupt, "inline blocks under {} are nested more than {} deep", root.text(),
             limits::inline_nesting);
      }
      block = any.digest;
    }
    if (!block) {
      continue;
    }
    visit(step.link, *block);
    std::vector<Bytes> links = every_link(any.codec, *block);
    std::ranges::reverse(links);  // The first link must leave the stack first.
    for (Bytes& link : links) {
      ahead.push_back({std::move(link), any.is_identity() ? step.inline_depth + 1 : 0});
    }
  }
  return missing.size();
}

}  // namespace driftless
