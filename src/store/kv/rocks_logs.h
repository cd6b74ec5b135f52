// Stands between RocksDB and the files of its write-ahead log.
#pragma once

#include <rocksdb/file_system.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <set>
#include <string>

namespace driftless {

/// Keeps the logs a prefix of what was written, whatever the disk does:
/// - It hides their errors, since RocksDB may abort on touching a log that has had one, and drops
///   all that follows. The rows still reach the memtable, from where a flush saves them.
/// - It syncs a log before the next begins, or a power cut could take rows from between the two.
class RocksLogs final : public rocksdb::FileSystemWrapper {
 public:
  using FileSystemWrapper::FileSystemWrapper;

  /// Whether the logs lack something that RocksDB believes them to have.
  [[nodiscard]] bool broken() const { return broken_; }
  /// Call it after a flush of all rows, with no write in between.
  void mended() { broken_ = false; }

  [[nodiscard]] const char* Name() const override { return "driftless"; }
  rocksdb::IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override;

 private:
  class Log;

  std::atomic<bool> broken_ = false;
  std::mutex mutex_;
  std::set<Log*> open_;
};

}  // namespace driftless
