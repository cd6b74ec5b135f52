#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "blobs/disk/disk.h"

namespace driftless {

/// Local copies of what is in the bucket, of which the least recently read go first: whole files
/// that were uploaded from here, and blocks that were fetched. Any thread may call it.
class Cache {
 public:
  Cache(std::shared_ptr<Disk> local, std::uint64_t capacity);

  /// Returns null if the file is not in the cache.
  std::shared_ptr<File> open(const std::string& name);
  /// Takes over a file that has been uploaded.
  void adopt(const std::string& from, const std::string& name, std::uint64_t size);

  std::shared_ptr<File> open_block(const std::string& name, std::uint64_t block);
  bool has_block(const std::string& name, std::uint64_t block);
  /// Does nothing if the disk is full.
  void add_block(const std::string& name, std::uint64_t block, ByteView bytes);

  /// Drops the file and its blocks. Returns whether there were any.
  bool drop(const std::string& name);
  /// Evicts more if the disk is nearly full.
  void yield_room();

 private:
  struct Copy {
    std::string path;
    std::uint64_t size = 0;
  };
  using Copies = std::list<Copy>;

  std::shared_ptr<File> open_path(const std::string& path);
  void add(const std::string& path, std::uint64_t size);
  void evict(Copies::iterator copy);
  void shrink_to(std::uint64_t size);

  std::shared_ptr<Disk> local_;
  std::uint64_t capacity_;
  std::mutex mutex_;
  Copies copies_;  ///< The next to go is first.
  std::map<std::string, Copies::iterator> by_path_;
  std::uint64_t size_ = 0;
};

}  // namespace driftless
