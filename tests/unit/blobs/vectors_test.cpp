// The tree and its proofs against the vectors that BLAKE3 and Bao publish.
#include <nlohmann/json.hpp>

#include "blobs/disk/buffer_file.h"
#include "blobs/tree/proof.h"
#include "blobs/tree/stored_tree.h"
#include "fixture.h"
#include "support/public_data.h"

namespace driftless {
namespace {

class Vectors : public PublicData {
 protected:
  static nlohmann::json load_vectors(const std::string& folder) {
    return nlohmann::json::parse(read(folder + "/test_vectors.json"));
  }
};

/// Bao's leaves are single chunks, and its vectors are all shorter than one of our groups. So they
/// are checked with chunks for groups: the shape of the tree and of a proof are the same.
class BaoTree {
 public:
  explicit BaoTree(std::size_t size) {
    for (std::uint32_t word = 1; input_.size() < size; ++word) {
      input_ += little_endian(word).substr(0, 4);
    }
    input_.resize(size);
    leaves = hash_groups(0, input_, kib);
    root = build({0, leaves.size()});
  }

  [[nodiscard]] Bytes proof(GroupRange chunks) const {
    return read_proof({tree_}, leaves.size(), chunks);
  }

  /// What Bao sends: the length, the parents, then here at most one chunk.
  [[nodiscard]] Digest encoding_hash(GroupRange chunks, bool with_chunk) const {
    const Bytes chunk = with_chunk ? input_.substr(chunks.begin * kib, kib) : "";
    return blake3({little_endian(input_.size()), proof(chunks), chunk});
  }

  std::vector<Digest> leaves;
  Digest root;

 private:
  static Bytes little_endian(std::uint64_t value) {
    const Bytes bytes = Encoder().fixed64(value).take();
    return {bytes.rbegin(), bytes.rend()};
  }

  Digest build(GroupRange chunks) {
    if (chunks.end - chunks.begin == 1) {
      return leaves[chunks.begin];
    }
    const std::uint64_t split = split_of(chunks);
    const Bytes parent =
        Encoder().id(build({chunks.begin, split})).id(build({split, chunks.end})).take();
    tree_->write(split * parent_bytes, parent);
    return hash_parent(parent, chunks.end - chunks.begin == leaves.size());
  }

  Bytes input_;
  std::shared_ptr<File> tree_ = std::make_shared<BufferFile>();
};

TEST_F(Vectors, Blake3) {
  const auto vectors = load_vectors("blake3");
  const Machine machine;
  ASSERT_FALSE(vectors.at("cases").empty());
  for (const auto& vector : vectors.at("cases")) {
    Bytes input(vector.at("input_len").get<std::size_t>(), '\0');
    for (std::size_t i = 0; i < input.size(); ++i) {
      input[i] = static_cast<char>(i % 251);
    }
    const std::string expected = vector.at("hash").get<std::string>().substr(0, 64);
    EXPECT_EQ(machine.blobs->put_stream(source_of(input)).hash.digest.hex(), expected);
    if (input.size() > group) {
      BufferFile tree;
      TreeBuilder builder(tree);
      builder.add(input);
      EXPECT_EQ(builder.finish().hash.hex(), expected) << input.size();
    }
  }
}

TEST_F(Vectors, BaoOutboardsAreProofsOfEverything) {
  const auto vectors = load_vectors("bao");
  int checked = 0;
  for (const auto& vector : vectors.at("outboard")) {
    if (const auto size = vector.at("input_len").get<std::size_t>(); size > kib) {
      const BaoTree tree(size);
      const GroupRange all{0, tree.leaves.size()};
      EXPECT_EQ(tree.root.hex(), vector.at("bao_hash").get<std::string>());
      EXPECT_EQ(tree.encoding_hash(all, false).hex(),
                vector.at("encoded_blake3").get<std::string>());
      EXPECT_EQ(verify_proof(tree.root, all.end, all, tree.proof(all)), tree.leaves);
      ++checked;
    }
  }
  EXPECT_GT(checked, 5);
}

TEST_F(Vectors, BaoSlicesOfOneChunkAreItsProofAndItsBytes) {
  const auto vectors = load_vectors("bao");
  int checked = 0;
  for (const auto& vector : vectors.at("slice")) {
    const auto size = vector.at("input_len").get<std::size_t>();
    for (const auto& slice : vector.at("slices")) {
      const auto start = slice.at("start").get<std::size_t>();
      if (size > kib && start < size && (start % kib) + slice.at("len").get<std::size_t>() <= kib) {
        EXPECT_EQ(BaoTree(size).encoding_hash({start / kib, (start / kib) + 1}, true).hex(),
                  slice.at("output_blake3").get<std::string>());
        ++checked;
      }
    }
  }
  EXPECT_GT(checked, 50);
}

}  // namespace
}  // namespace driftless
