#include "store/kv/rocks_options.h"

#include <fcntl.h>
#include <rocksdb/cache.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/listener.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/table.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <array>
#include <cerrno>
#include <cstdio>

#include "base/bytes.h"
#include "base/fail.h"
#include "base/files/descriptor_budget.h"
#include "base/log.h"

namespace driftless {
namespace {

/// In place of RocksDB's own LOG file: Debian's build aborts on writing to that once the disk has
/// been full. What goes wrong reaches the caller as an error too, so these are for debugging.
class ForwardedLog final : public rocksdb::Logger {
 public:
  ForwardedLog() : Logger(rocksdb::WARN_LEVEL) {}

  using Logger::Logv;
  void LogHeader(const char* /*format*/, va_list /*arguments*/) override {}
  [[gnu::format(printf, 2, 0)]] void Logv(const char* format, va_list arguments) override {
    std::array<char, 512> line{};
    if (std::vsnprintf(line.data(), line.size(), format, arguments) > 0) {
      log::debug("RocksDB: {}", line.data());
    }
  }
};

/// Left to itself, RocksDB refuses writes for good after an I/O error, and after a full disk for as
/// long as it sees fit. This has it wait for `Resume` instead.
class ResumableErrors final : public rocksdb::EventListener {
 public:
  void OnBackgroundError(rocksdb::BackgroundErrorReason /*reason*/,
                         rocksdb::Status* error) override {
    if (error->IsIOError()) {
      *error = rocksdb::Status(*error, rocksdb::Status::Severity::kHardError);
    }
  }
  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason /*reason*/, rocksdb::Status /*error*/,
                            bool* by_itself) override {
    *by_itself = false;
  }
};

/// Gives all rows one hint for where to insert. RocksDB 7 would use it for erased ranges too, which
/// are in another skip list, so the keys that can begin a range get none.
class OneInsertHint final : public rocksdb::SliceTransform {
 public:
  [[nodiscard]] const char* Name() const override { return "driftless.OneInsertHint"; }
  [[nodiscard]] rocksdb::Slice Transform(const rocksdb::Slice& key) const override {
    return {key.data(), 0};
  }
  [[nodiscard]] bool InDomain(const rocksdb::Slice& key) const override {
    return key.size() > erased_range_key_bytes;
  }
};

}  // namespace

rocksdb::Options tuned_options(rocksdb::Env* files) {
  rocksdb::Options options;
  options.env = files;
  options.create_if_missing = true;
  // A start after a kill replays up to a buffer of log, so this also bounds the time to start.
  options.write_buffer_size = 24 * mib;
  options.max_write_buffer_number = 3;
  options.allow_concurrent_memtable_write = false;
  options.level_compaction_dynamic_level_bytes = true;
  options.compression = rocksdb::kLZ4Compression;
  // Most lookups on the write path are for rows that do not exist yet.
  options.memtable_prefix_bloom_size_ratio = 0.05;
  options.memtable_whole_key_filtering = true;
  // A batch is sorted, so the search for each row's place starts from the row before.
  options.memtable_insert_with_hint_prefix_extractor = std::make_shared<OneInsertHint>();
  // A small node should be small on disk, and an idle one silent.
  options.allow_fallocate = false;
  options.info_log = std::make_shared<ForwardedLog>();
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.max_file_opening_threads = 1;
  options.max_open_files = static_cast<int>(DescriptorBudget::current().database_files);
  // Each shard of the cache of open tables keeps at least one, whatever the limit is.
  options.table_cache_numshardbits = 0;
  options.listeners = {std::make_shared<ResumableErrors>()};

  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::NewLRUCache(32 * mib, 2);
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return options;
}

void check_rocks(const rocksdb::Status& status, std::string_view action) {
  if (status.IsCorruption()) {
    fail_damaged(status.ToString());
  }
  if (!status.ok()) {
    fail(status.IsNoSpace() ? ErrorCode::no_space : ErrorCode::failed, "cannot {} the database: {}",
         action, status.ToString());
  }
}

void fail_damaged(std::string_view cause) {
  fail(ErrorCode::corrupt,
       "the database is damaged: {}; with no daemon running, 'driftless verify --repair' keeps all "
       "that can be read",
       cause);
}

bool is_damage(const rocksdb::Status& status) {
  return status.IsCorruption() || status.IsPathNotFound() || status.IsNotFound();
}

DirectoryLock::DirectoryLock(const std::string& directory) {
  if (::mkdir(directory.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    fail_errno("make", directory);
  }
  descriptor_ = Descriptor(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!descriptor_) {
    fail_errno("open", directory);
  }
  if (::flock(descriptor_.number(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) {
      fail_errno("lock", directory);
    }
    fail(ErrorCode::busy, "the store {} is in use by another process", in_quotes(directory));
  }
}

std::uint64_t DirectoryLock::room() const {
  struct statvfs status{};
  const bool known = ::fstatvfs(descriptor_.number(), &status) == 0 && status.f_blocks > 0;
  return known ? std::uint64_t{status.f_bavail} * status.f_frsize : UINT64_MAX;
}

}  // namespace driftless
