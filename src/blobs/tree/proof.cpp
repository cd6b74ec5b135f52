#include "blobs/tree/proof.h"

#include "base/codec.h"
#include "blobs/tree/tree_hash.h"

namespace driftless {
namespace {

bool overlap(GroupRange a, GroupRange b) { return a.begin < b.end && b.begin < a.end; }

bool is_split(GroupRange subtree, GroupRange wanted) {
  return subtree.end - subtree.begin > 1 && overlap(subtree, wanted);
}

void collect_splits(GroupRange subtree, GroupRange wanted, std::vector<std::uint64_t>& splits) {
  if (is_split(subtree, wanted)) {
    const std::uint64_t split = split_of(subtree);
    splits.push_back(split);
    collect_splits({subtree.begin, split}, wanted, splits);
    collect_splits({split, subtree.end}, wanted, splits);
  }
}

struct Verification {
  GroupRange whole;
  GroupRange wanted;
  Decoder proof;
  std::vector<Digest> hashes;

  void descend(GroupRange subtree, ByteView hash) {
    if (!overlap(subtree, wanted)) {
      return;
    }
    if (subtree.end - subtree.begin == 1) {
      hashes.push_back(Digest::from_bytes(hash));
      return;
    }
    const ByteView parent = proof.raw(parent_bytes);
    if (hash_parent(parent, subtree == whole).bytes() != hash) {
      proof.refuse("it does not lead to the blob's hash");
    }
    const std::uint64_t split = split_of(subtree);
    descend({subtree.begin, split}, parent.substr(0, Digest::size));
    descend({split, subtree.end}, parent.substr(Digest::size));
  }
};

void collect_outline(GroupRange subtree, ByteView hash, GroupRange wanted, Decoder& proof,
                     Bytes& outline) {
  if (!is_split(subtree, wanted)) {
    outline += hash;
    return;
  }
  const ByteView parent = proof.raw(parent_bytes);
  const std::uint64_t split = split_of(subtree);
  collect_outline({subtree.begin, split}, parent.substr(0, Digest::size), wanted, proof, outline);
  collect_outline({split, subtree.end}, parent.substr(Digest::size), wanted, proof, outline);
}

/// Appends the subtree's parents to `proof`, and returns the hash that it has under another.
Digest rebuild(GroupRange subtree, GroupRange wanted, Decoder& outline, Bytes& proof) {
  if (!is_split(subtree, wanted)) {
    return outline.id<Digest>();
  }
  const std::size_t place = proof.size();
  proof.resize(place + parent_bytes);
  const std::uint64_t split = split_of(subtree);
  Bytes parent(rebuild({subtree.begin, split}, wanted, outline, proof).bytes());
  parent += rebuild({split, subtree.end}, wanted, outline, proof).bytes();
  parent.copy(&proof[place], parent_bytes);
  return hash_parent(parent, false);
}

}  // namespace

Bytes outline_of(std::uint64_t count, GroupRange groups, ByteView proof) {
  Decoder parents(proof, "blob proof");
  Bytes outline;
  collect_outline({0, count}, {}, groups, parents, outline);
  return outline;
}

Bytes proof_from_outline(std::uint64_t count, GroupRange groups, ByteView outline) {
  Decoder hashes(outline, "blob outline");
  Bytes proof;
  rebuild({0, count}, groups, hashes, proof);
  hashes.finish();
  return proof;
}

std::vector<std::uint64_t> proof_splits(std::uint64_t count, GroupRange groups) {
  std::vector<std::uint64_t> splits;
  collect_splits({0, count}, groups, splits);
  return splits;
}

std::vector<Digest> verify_proof(const Digest& root, std::uint64_t count, GroupRange groups,
                                 ByteView proof) {
  Verification verification{.whole = {0, count}, .wanted = groups, .proof = {proof, "blob proof"}};
  verification.descend(verification.whole, root.bytes());
  verification.proof.finish();
  return std::move(verification.hashes);
}

}  // namespace driftless
