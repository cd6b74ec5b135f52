// CAR files, in which IPLD tools exchange blocks. Both directions stream, one block at a time.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "driftless/entries.h"
#include "model/ipld/cid.h"

namespace driftless {

struct CarBlock {
  Cid cid;
  Bytes bytes;
};

/// Returns the CID in the form that it has in a link, and before a block.
Bytes binary_cid(const Cid& cid);

/// Reads CARv1 or CARv2. Throws `corrupt`, naming the cause, if the file is malformed, cut short
/// or past a limit, or if it uses an unsupported hash. A limit is checked before reading up to it.
class CarReader {
 public:
  /// Reads the header.
  explicit CarReader(Source source);

  /// Returns the roots, except inline ones, which have the identity hash and contain their block.
  [[nodiscard]] const std::vector<Cid>& roots() const { return roots_; }
  /// Returns all the roots, as binary CIDs.
  [[nodiscard]] const std::vector<Bytes>& header_roots() const { return header_roots_; }
  /// Returns the next block, or nothing at the end. It matches its CID, but its links are not
  /// checked. Inline blocks go to `inline_blocks` instead.
  std::optional<CarBlock> next();
  /// Returns the binary CIDs of the inline roots and blocks so far. Empty ones are left out: they
  /// have nothing to keep, and by convention mean "no root".
  [[nodiscard]] const std::vector<Bytes>& inline_blocks() const { return inline_blocks_; }

 private:
  std::uint64_t read_header();
  void read_roots(Decoder& in);
  void add_inline(ByteView cid);
  void enter_payload();
  bool at_end();
  bool fill();
  std::uint64_t read_varint();
  Bytes read(std::size_t size);

  Source source_;
  Bytes buffer_;
  std::size_t buffer_begin_ = 0;
  std::size_t buffer_end_ = 0;
  std::uint64_t offset_ = 0;                  ///< In the file, of the next byte to be read.
  std::optional<std::uint64_t> payload_end_;  ///< In CARv2, where the blocks end.
  std::vector<Cid> roots_;
  std::vector<Bytes> header_roots_;
  std::vector<Bytes> inline_blocks_;
  std::size_t inline_bytes_ = 0;
  std::uint64_t blocks_ = 0;
};

/// Writes CARv1. It buffers nothing, so there is nothing to finish.
class CarWriter {
 public:
  /// Writes the header.
  CarWriter(Sink sink, std::span<const Cid> roots);
  /// Writes a header whose roots are binary CIDs of any hash.
  CarWriter(Sink sink, std::span<const Bytes> roots);

  void write(const Cid& cid, ByteView block);
  void write(ByteView cid, ByteView block);

 private:
  Sink sink_;
};

}  // namespace driftless
