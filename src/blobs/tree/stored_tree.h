// A large blob's stored tree: one 64-byte slot per group. Slot 0 is a header, and slot N holds the
// parent that splits at group N. So a parent's place does not depend on the blob's size, and
// most of a proof lies side by side.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/crypto.h"
#include "blobs/disk/disk.h"
#include "blobs/tree/slice.h"
#include "blobs/tree/tree_hash.h"

namespace driftless {

/// What a large blob is verified against.
struct Root {
  Digest hash;
  std::uint64_t size = 0;

  [[nodiscard]] std::uint64_t groups() const { return group_count(size); }
  [[nodiscard]] std::uint64_t tree_bytes() const { return groups() * parent_bytes; }
  [[nodiscard]] std::uint64_t bytes_in(GroupRange range) const {
    return std::min(size, range.end * limits::group_bytes) - (range.begin * limits::group_bytes);
  }
  /// Returns the contents of slot 0.
  [[nodiscard]] Bytes header() const;
  /// Throws `corrupt` unless `range` is one to `most` of this blob's groups.
  void require(GroupRange range, std::uint64_t most) const;
};

/// Reads a proof without verifying it. If the tree is missing or damaged, the proof is wrong.
Bytes read_proof(const Extent& tree, std::uint64_t count, GroupRange groups);

/// Fills in a tree from verified proofs, in any order.
class ProofWriter {
 public:
  void write(File& tree, std::uint64_t count, GroupRange groups, ByteView proof);

 private:
  /// The last split written at each height. Neighbouring proofs share their upper parents.
  std::array<std::uint64_t, 64> written_{};
};

/// Hashes a large blob from start to end and writes its tree, in constant memory.
class TreeBuilder {
 public:
  explicit TreeBuilder(File& tree) : tree_(&tree) {}

  /// Takes whole groups, except in the last call.
  void add(ByteView data);
  /// May be called only once more than one group has been added.
  Root finish();

 private:
  struct Subtree {
    std::uint64_t begin = 0;
    Digest hash;
  };

  void join_last_two(bool is_root);
  void write_slot(std::uint64_t slot, ByteView bytes);

  File* tree_;
  std::uint64_t size_ = 0;
  std::vector<Subtree> open_;  ///< Those without a parent yet, left to right.
  Bytes window_;               ///< The newest slots, which go out in one write.
  std::uint64_t window_start_ = 0;
};

}  // namespace driftless
