#pragma once

#include <algorithm>

#include "blobs/disk/disk.h"

namespace driftless {

/// A file in memory, in which a blob or a tree is put together on its way into a pack.
/// Unlike other files it is for one thread at a time.
class BufferFile final : public File {
 public:
  /// Room for `expected_size` is taken at the first write.
  explicit BufferFile(std::size_t expected_size = 0) : expected_size_(expected_size) {}

  [[nodiscard]] ByteView bytes() const { return bytes_; }

  std::size_t read(std::uint64_t offset, std::span<char> out) override {
    return offset < bytes_.size() ? bytes_.copy(out.data(), out.size(), offset) : 0;
  }
  void write(std::uint64_t offset, ByteView bytes) override {
    bytes_.reserve(expected_size_);
    bytes_.resize(std::max(bytes_.size(), offset));
    bytes_.replace(offset, bytes.size(), bytes);
  }
  void truncate(std::uint64_t size) override { bytes_.resize(size); }
  void sync() override {}
  std::uint64_t size() override { return bytes_.size(); }
  bool removed() override { return false; }

 private:
  std::size_t expected_size_;
  Bytes bytes_;
};

}  // namespace driftless
