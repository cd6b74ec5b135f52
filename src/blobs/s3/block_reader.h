#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "blobs/s3/cache.h"
#include "blobs/s3/objects.h"

namespace driftless {

/// Reads objects block by block through the cache. When reads follow one another, threads of its
/// own fetch the next blocks, so that the caller seldom waits. Any thread may call it.
class BlockReader {
 public:
  BlockReader(Objects& objects, Cache& cache) : objects_(&objects), cache_(&cache) {}
  BlockReader(const BlockReader&) = delete;
  BlockReader& operator=(const BlockReader&) = delete;
  ~BlockReader();

  /// Does what `File::read` does.
  std::size_t read(const std::string& name, std::uint64_t offset, std::span<char> out);

 private:
  struct Block {
    std::string name;
    std::uint64_t number = 0;
    friend auto operator<=>(const Block&, const Block&) = default;
  };

  std::shared_ptr<File> open(const Block& block);
  Bytes fetch(const Block& block);
  void read_ahead_of(const Block& block);
  void run();

  Objects* objects_;
  Cache* cache_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Block> wanted_;
  std::set<Block> coming_;
  bool closing_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace driftless
