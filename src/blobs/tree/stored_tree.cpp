#include "blobs/tree/stored_tree.h"

#include <bit>

#include "base/codec.h"
#include "base/fail.h"
#include "blobs/tree/proof.h"

namespace driftless {
namespace {

constexpr std::size_t window_bytes = 64 * kib;

}  // namespace

Bytes Root::header() const {
  Bytes slot = Encoder().id(hash).fixed64(size).take();
  slot.resize(parent_bytes);
  return slot;
}

void Root::require(GroupRange range, std::uint64_t most) const {
  if (!is_within(range, size, most)) {
    fail(ErrorCode::corrupt, "groups {} to {} are not 1 to {} of the {} that blob {} has",
         range.begin, range.end, most, groups(), hash.hex());
  }
}

Bytes read_proof(const Extent& tree, std::uint64_t count, GroupRange groups) {
  // One read of a page's worth saves six small ones.
  constexpr std::uint64_t page_slots = 64;
  const GroupRange near{groups.begin - (groups.begin % page_slots),
                        std::min(count, (groups.end + page_slots - 1) / page_slots * page_slots)};
  Bytes slots((near.end - near.begin) * parent_bytes, '\0');
  tree.file->read(tree.start + (near.begin * parent_bytes), slots);

  const std::vector<std::uint64_t> splits = proof_splits(count, groups);
  Bytes proof(splits.size() * parent_bytes, '\0');
  for (std::size_t i = 0; i < splits.size(); ++i) {
    const auto parent = std::span(proof).subspan(i * parent_bytes, parent_bytes);
    if (near.begin <= splits[i] && splits[i] < near.end) {
      slots.copy(parent.data(), parent.size(), (splits[i] - near.begin) * parent_bytes);
    } else {
      tree.file->read(tree.start + (splits[i] * parent_bytes), parent);
    }
  }
  return proof;
}

void ProofWriter::write(File& tree, std::uint64_t count, GroupRange groups, ByteView proof) {
  const std::uint64_t first_inner = groups.begin + 1;
  Bytes inner((groups.end - first_inner) * parent_bytes, '\0');
  for (const std::uint64_t split : proof_splits(count, groups)) {
    const ByteView parent = proof.substr(0, parent_bytes);
    proof.remove_prefix(parent_bytes);
    std::uint64_t& written = written_.at(static_cast<std::size_t>(std::countr_zero(split)));
    if (first_inner <= split && split < groups.end) {
      parent.copy(&inner[(split - first_inner) * parent_bytes], parent_bytes);
    } else if (written != split) {
      tree.write(split * parent_bytes, parent);
      written = split;
    }
  }
  if (!inner.empty()) {
    tree.write(first_inner * parent_bytes, inner);
  }
}

void TreeBuilder::add(ByteView data) {
  std::uint64_t group = group_count(size_);
  for (const Digest& hash : hash_groups(group, data)) {
    // Subtrees are joined only when more follows, since the root is hashed differently.
    while (open_.size() > static_cast<std::size_t>(std::popcount(group))) {
      join_last_two(false);
    }
    open_.push_back({group++, hash});
  }
  size_ += data.size();
}

Root TreeBuilder::finish() {
  invariant(open_.size() > 1, "a tree has several groups");
  while (open_.size() > 1) {
    join_last_two(open_.size() == 2);
  }
  const Root root{open_.front().hash, size_};
  write_slot(0, root.header());
  tree_->write(window_start_, window_);
  return root;
}

void TreeBuilder::join_last_two(bool is_root) {
  const Subtree right = open_.back();
  open_.pop_back();
  std::array<char, parent_bytes> children{};
  std::copy(right.hash.data.begin(), right.hash.data.end(),
            std::copy_n(open_.back().hash.data.begin(), Digest::size, children.begin()));
  const ByteView parent(children.data(), children.size());
  write_slot(right.begin, parent);
  open_.back().hash = hash_parent(parent, is_root);
}

void TreeBuilder::write_slot(std::uint64_t slot, ByteView bytes) {
  const std::uint64_t offset = slot * parent_bytes;
  if (offset < window_start_) {
    tree_->write(offset, bytes);
    return;
  }
  if (offset >= window_start_ + window_bytes) {
    tree_->write(window_start_, window_);
    window_start_ += window_bytes;
    window_.clear();
  }
  const std::size_t at = offset - window_start_;
  window_.resize(std::max(window_.size(), at + parent_bytes));
  bytes.copy(&window_[at], parent_bytes);
}

}  // namespace driftless
