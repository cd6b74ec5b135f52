#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "blobs/disk/disk.h"

namespace driftless {

/// Lets any number of files share a few descriptors, by closing the one that was used longest ago
/// and opening it again by name when it is needed. Any thread may call it.
class FilePool : public std::enable_shared_from_this<FilePool> {
 public:
  FilePool(std::shared_ptr<Disk> disk, std::size_t capacity)
      : disk_(std::move(disk)), capacity_(capacity) {}

  /// These are as in `Disk`, except that the result is usable only while the file has this name.
  std::shared_ptr<File> open(const std::string& name);
  std::shared_ptr<File> create(const std::string& name);

 private:
  class Member;

  std::shared_ptr<File> adopt(const std::string& name, std::shared_ptr<File> file);
  /// Takes the member's file out of the pool. Returns null if it has been closed.
  std::shared_ptr<File> take(const Member* member);
  void put(const Member* member, std::shared_ptr<File> file);

  std::shared_ptr<Disk> disk_;
  std::size_t capacity_;
  std::mutex mutex_;
  std::list<std::pair<const Member*, std::shared_ptr<File>>> open_;  ///< The last used is first.
};

}  // namespace driftless
