#include "blobs/tree/large_blob.h"

#include "base/fail.h"
#include "blobs/tree/proof.h"

namespace driftless {
namespace {

void search(const LargeBlob& blob, GroupRange subtree, ByteView hash, const Groups& known,
            Groups& intact) {
  if (known.covers({subtree})) {
    return;
  }
  if (subtree.end - subtree.begin == 1) {
    const std::uint64_t length = blob.root.bytes_in(subtree);
    const Bytes group = blob.data.read(subtree.begin * limits::group_bytes, length);
    if (group.size() == length && hash_groups(subtree.begin, group).front().bytes() == hash) {
      intact.add(subtree);
    }
    return;
  }
  const std::uint64_t split = split_of(subtree);
  const Bytes parent = blob.tree.read(split * parent_bytes, parent_bytes);
  const bool is_root = subtree == GroupRange{0, blob.root.groups()};
  if (parent.size() == parent_bytes && hash_parent(parent, is_root).bytes() == hash) {
    search(blob, {subtree.begin, split}, ByteView(parent).substr(0, Digest::size), known, intact);
    search(blob, {split, subtree.end}, ByteView(parent).substr(Digest::size), known, intact);
  }
}

}  // namespace

Slice LargeBlob::outline(GroupRange groups) const {
  const Bytes proof = read_proof(tree, root.groups(), groups);
  verify_proof(root.hash, root.groups(), groups, proof);
  return {.groups = groups, .proof = outline_of(root.groups(), groups, proof)};
}

Slice LargeBlob::slice(GroupRange groups) const {
  Slice slice{.groups = groups, .proof = read_proof(tree, root.groups(), groups)};
  const std::vector<Digest> expected = verify_proof(root.hash, root.groups(), groups, slice.proof);
  slice.data = data.read(groups.begin * limits::group_bytes, root.bytes_in(groups));
  if (slice.data.size() != root.bytes_in(groups) ||
      hash_groups(groups.begin, slice.data) != expected) {
    fail(ErrorCode::corrupt, "the stored bytes of blob {} have changed", root.hash.hex());
  }
  return slice;
}

Bytes LargeBlob::read(std::uint64_t offset, std::uint64_t length) const {
  if (length == 0) {
    return {};
  }
  Bytes bytes = slice(groups_of(offset, length)).data;
  bytes.erase(0, offset % limits::group_bytes);
  bytes.resize(length);
  return bytes;
}

Groups LargeBlob::find_intact(const Groups& known) const {
  Groups intact;
  search(*this, {0, root.groups()}, root.hash.bytes(), known, intact);
  return intact;
}

}  // namespace driftless
