#include <rocksdb/db.h>
#include <rocksdb/snapshot.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "base/fail.h"
#include "base/log.h"
#include "store/kv/kv.h"
#include "store/kv/rocks_check.h"
#include "store/kv/rocks_logs.h"
#include "store/kv/rocks_options.h"
#include "store/kv/rocks_thread.h"

namespace driftless {
namespace {

/// Deleting them costs a flush, which so many short commands share.
constexpr std::ptrdiff_t most_empty_logs = 16;

/// These two read the newest rows if `snapshot` is null.
std::optional<Bytes> get_row(rocksdb::DB& db, const rocksdb::Snapshot* snapshot, ByteView key) {
  rocksdb::ReadOptions options;
  options.snapshot = snapshot;
  Bytes value;
  const rocksdb::Status status = db.Get(options, key, &value);
  if (status.IsNotFound()) {
    return std::nullopt;
  }
  check_rocks(status, "read");
  return value;
}

void scan_rows(rocksdb::DB& db, const rocksdb::Snapshot* snapshot, ByteView begin, ByteView end,
               Direction direction, const RowVisitor& visit) {
  if (begin >= end) {
    return;
  }
  const rocksdb::Slice lower(begin);
  const rocksdb::Slice upper(end);
  rocksdb::ReadOptions options;
  options.snapshot = snapshot;
  options.iterate_lower_bound = &lower;
  options.iterate_upper_bound = &upper;
  const std::unique_ptr<rocksdb::Iterator> row(db.NewIterator(options));
  const bool forward = direction == Direction::forward;
  forward ? row->Seek(lower) : row->SeekToLast();
  while (row->Valid() && visit(row->key().ToStringView(), row->value().ToStringView())) {
    forward ? row->Next() : row->Prev();
  }
  check_rocks(row->status(), "read");
}

class RocksSnapshot final : public ReadOnlyKv {
 public:
  explicit RocksSnapshot(rocksdb::DB& db) : db_(db), snapshot_(&db) {}

  std::optional<Bytes> get(ByteView key) override {
    return get_row(db_, snapshot_.snapshot(), key);
  }

  void scan(ByteView begin, ByteView end, Direction direction, const RowVisitor& visit) override {
    scan_rows(db_, snapshot_.snapshot(), begin, end, direction, visit);
  }

 private:
  rocksdb::DB& db_;
  rocksdb::ManagedSnapshot snapshot_;
};

class RocksKv final : public Kv {
 public:
  RocksKv(const std::string& directory, rocksdb::Env& files)
      : lock_(directory),
        mark_(directory),
        logs_(std::make_shared<RocksLogs>(files.GetFileSystem())),
        files_(rocksdb::NewCompositeEnv(logs_)) {
    // Opening would delete the logs and tables that it did not use, so the check comes first.
    if (const auto damage = find_damage(directory, mark_)) {
      fail_damaged(*damage);
    }
    rocksdb::DB* db = nullptr;
    check_rocks(rocksdb::DB::Open(tuned_options(files_.get()), directory, &db), "open");
    db_.reset(db);
    const std::uint64_t recovered = db_->GetLatestSequenceNumber();
    if (mark_.read().value_or(0) > recovered) {
      log::warn("the end of the database's log is torn, and the writes in that part are lost");
      mark_.lower(recovered);
    }
    // Each opening starts a log, and only a flush of some row deletes those that stayed empty.
    if (count_logs(directory) > most_empty_logs) {
      mend().PermitUncheckedError();
    }
  }
  RocksKv(const RocksKv&) = delete;
  RocksKv& operator=(const RocksKv&) = delete;

  ~RocksKv() override {
    // Spares the next start a long replay. The log has all that was synced if this fails.
    if (bytes_written_ > mib || logs_->broken()) {
      db_->Flush({}).PermitUncheckedError();
    }
  }

  std::optional<Bytes> get(ByteView key) override { return get_row(db(), nullptr, key); }

  void scan(ByteView begin, ByteView end, Direction direction, const RowVisitor& visit) override {
    scan_rows(db(), nullptr, begin, end, direction, visit);
  }

  std::unique_ptr<Kv> snapshot() override { return std::make_unique<RocksSnapshot>(db()); }

  void write(const Batch& batch) override {
    rocksdb::WriteBatch rows;
    for (const auto& [key, value] : batch) {
      check_rocks(value ? rows.Put(key, *value) : rows.Delete(key), "write");
    }
    commit(rows);
  }

  void erase_range(ByteView begin, ByteView end) override {
    invariant(begin.size() <= erased_range_key_bytes, "an erased range begins at a short key");
    rocksdb::WriteBatch rows;
    check_rocks(rows.DeleteRange(begin, end), "write");
    commit(rows);
  }

  void sync() override {
    const std::uint64_t needed = bytes_written_;
    const std::lock_guard one_at_a_time(sync_mutex_);
    if (bytes_synced_ < needed) {
      const std::uint64_t covered = bytes_written_;
      const std::uint64_t sequence = db_->GetLatestSequenceNumber();
      if (!db_->SyncWAL().ok() || logs_->broken()) {
        const std::lock_guard no_writes(write_mutex_);
        check_rocks(mend(), "sync");
      }
      bytes_synced_ = covered;
      mark_.raise(sequence);
    }
  }

  void verify() override { check_rocks(db().VerifyChecksum(), "read"); }

 private:
  rocksdb::DB& db() {
    prepare_rocks_thread();
    return *db_;
  }

  void commit(rocksdb::WriteBatch& rows) {
    // A broken log takes far more room to mend than the write that broke it. The margin is for the
    // log's framing and the file system's own blocks.
    if (lock_.room() < rows.GetDataSize() + (rows.GetDataSize() / 64) + (64 * kib)) {
      fail(ErrorCode::no_space, "the disk is full; free some room on it");
    }
    const std::lock_guard one_at_a_time(write_mutex_);
    if (logs_->broken() || !db().Write({}, &rows).ok()) {
      check_rocks(mend(), "write");
      check_rocks(db_->Write({}, &rows), "write");
    }
    bytes_written_ += rows.GetDataSize();
  }

  /// Gets over any failure of the disk that has passed, by moving all rows from the logs to tables.
  rocksdb::Status mend() {
    rocksdb::Status status = db_->Resume();
    // Without a row to flush, RocksDB would keep its log. No row has this key.
    status = status.ok() ? db_->Delete({}, "") : status;
    status = status.ok() ? flush() : status;
    if (status.ok()) {
      logs_->mended();
    }
    return status;
  }

  /// After a failed `Resume`, RocksDB 7 can report a flush as done while it is still under way.
  rocksdb::Status flush() {
    const auto is_done = [this] {
      std::uint64_t unflushed = 1;
      db_->GetIntProperty(rocksdb::DB::Properties::kNumImmutableMemTable, &unflushed);
      return unflushed == 0;
    };
    rocksdb::Status status = db_->Flush({});
    if (!status.ok() || is_done()) {
      return status;
    }
    // Pausing waits for the work that has been started.
    status = db_->PauseBackgroundWork();
    status = status.ok() ? db_->ContinueBackgroundWork() : status;
    if (!status.ok() || is_done()) {
      return status;
    }
    // A write is refused with the error that stopped the flush.
    status = db_->Delete({}, "");
    return status.ok() ? rocksdb::Status::IOError("its rows could not be flushed") : status;
  }

  std::ptrdiff_t count_logs(const std::string& directory) {
    std::vector<std::string> names;
    files_->GetChildren(directory, &names).PermitUncheckedError();
    return std::ranges::count_if(names, [](const auto& name) { return name.ends_with(".log"); });
  }

  DirectoryLock lock_;
  SyncMark mark_;
  std::shared_ptr<RocksLogs> logs_;
  std::unique_ptr<rocksdb::Env> files_;
  std::unique_ptr<rocksdb::DB> db_;
  std::mutex write_mutex_;
  std::atomic<std::uint64_t> bytes_written_ = 0;
  std::mutex sync_mutex_;
  std::uint64_t bytes_synced_ = 0;
};

}  // namespace

std::unique_ptr<Kv> open_rocks(const std::string& directory, rocksdb::Env* files) {
  return std::make_unique<RocksKv>(directory, files != nullptr ? *files : *rocksdb::Env::Default());
}

}  // namespace driftless
