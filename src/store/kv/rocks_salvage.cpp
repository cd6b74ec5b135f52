#include "store/kv/rocks_salvage.h"

#include <fcntl.h>
#include <rocksdb/sst_file_reader.h>
#include <rocksdb/wal_filter.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/clock.h"
#include "base/fail.h"
#include "platform/durability.h"
#include "store/kv/rocks_check.h"
#include "store/kv/rocks_log_reader.h"
#include "store/kv/rocks_options.h"
#include "store/kv/table.h"

namespace driftless {
namespace {

namespace fs = std::filesystem;

/// Rows are copied in batches of about this size.
constexpr std::size_t batch_bytes = 4 * mib;
/// The search for a key beyond a damaged block varies no more than this much of a key.
constexpr std::size_t searched_key_bytes = 64;

class NoReplay final : public rocksdb::WalFilter {
 public:
  [[nodiscard]] const char* Name() const override { return "driftless"; }
  WalProcessingOption LogRecord(const rocksdb::WriteBatch& /*batch*/,
                                rocksdb::WriteBatch* /*changed*/,
                                bool* /*is_changed*/) const override {
    return WalProcessingOption::kIgnoreCurrentRecord;
  }
};

/// The table files of a database, by what reading each from end to end has shown.
struct Survey {
  Survey(const std::string& directory, std::vector<std::string>& problems) {
    for (const std::string& path : numbered_files(directory, ".sst")) {
      rocksdb::SstFileReader table(tuned_options());
      const rocksdb::Status opened = table.Open(path);
      const rocksdb::Status read = opened.ok() ? table.VerifyChecksum() : opened;
      if (!read.ok() && !is_damage(read)) {
        check_rocks(read, "read");
      }
      if (opened.ok()) {
        usable.insert(path);
      }
      if (opened.ok() && !read.ok()) {
        damaged.insert(table.GetTableProperties()->orig_file_number);
      }
      if (!read.ok()) {
        problems.push_back(fmt::format("{} table {} cannot be read",
                                       opened.ok() ? "a part of the" : "the", in_quotes(path)));
      }
    }
  }

  std::set<std::string> usable;
  std::set<std::uint64_t> damaged;  ///< The numbers of the usable ones that have a bad block.
};

/// Reads what a damaged database has in its tables, without changing a file of it.
class TableReader {
 public:
  /// If the manifest does not list just the usable tables, another is made in `scratch`.
  TableReader(const std::string& directory, const std::string& scratch, Survey survey)
      : survey_(std::move(survey)), options_(tuned_options()) {
    options_.create_if_missing = false;
    options_.force_consistency_checks = false;
    options_.wal_recovery_mode = rocksdb::WALRecoveryMode::kSkipAnyCorruptedRecords;
    options_.wal_filter = &no_replay_;
    if (survey_.usable.empty() || (open(directory).ok() && listed() == survey_.usable)) {
      return;
    }
    fs::create_directory(scratch);
    for (const fs::path table : survey_.usable) {
      fs::copy_file(table, scratch / table.filename());
    }
    check_rocks(rocksdb::RepairDB(scratch, options_), "repair");
    check_rocks(open(scratch), "repair");
  }

  /// The tables have all rows up to this sequence number that they have not lost.
  [[nodiscard]] std::uint64_t last_sequence() const {
    std::uint64_t last = 0;
    for (const rocksdb::LiveFileMetaData& table : tables()) {
      last = std::max(last, table.largest_seqno);
    }
    return last;
  }

  /// Visits every readable row. Where a block is lost, an older row from another table may show.
  void scan(const RowVisitor& visit) const {
    for (Bytes from; db_ && !scan_forward({}, from, visit);) {
      const Bytes beyond = key_beyond_damage(from);
      const Bytes gap_end = scan_backward(from, beyond, visit);
      const rocksdb::Slice upper(gap_end);
      rocksdb::ReadOptions sound_tables;
      sound_tables.iterate_upper_bound = &upper;
      sound_tables.table_filter = [this](const rocksdb::TableProperties& table) {
        return !survey_.damaged.contains(table.orig_file_number);
      };
      std::ignore = scan_forward(sound_tables, from, visit);
      from = beyond;
    }
  }

 private:
  using Cursor = std::unique_ptr<rocksdb::Iterator>;

  rocksdb::Status open(const std::string& directory) {
    rocksdb::DB* db = nullptr;
    rocksdb::Status status = rocksdb::DB::OpenForReadOnly(options_, directory, &db);
    db_.reset(db);
    return status;
  }

  [[nodiscard]] std::vector<rocksdb::LiveFileMetaData> tables() const {
    std::vector<rocksdb::LiveFileMetaData> tables;
    if (db_) {
      db_->GetLiveFilesMetaData(&tables);
    }
    return tables;
  }

  [[nodiscard]] std::set<std::string> listed() const {
    std::set<std::string> paths;
    for (const rocksdb::LiveFileMetaData& table : tables()) {
      paths.insert(table.directory + '/' + table.relative_filename);
    }
    return paths;
  }

  static bool met_damage(const Cursor& row) {
    if (!is_damage(row->status())) {
      check_rocks(row->status(), "read");
    }
    return !row->status().ok();
  }

  /// Moves `from` past each row that it visits. Returns false if damage stopped it.
  [[nodiscard]] bool scan_forward(const rocksdb::ReadOptions& options, Bytes& from,
                                  const RowVisitor& visit) const {
    const Cursor row(db_->NewIterator(options));
    for (row->Seek(from); row->Valid(); row->Next()) {
      visit(row->key().ToStringView(), row->value().ToStringView());
      from = just_after(row->key().ToStringView());
    }
    return !met_damage(row);
  }

  /// Goes down from `end` until damage or `begin` stops it, and returns the key that it reached.
  [[nodiscard]] Bytes scan_backward(const Bytes& begin, Bytes end, const RowVisitor& visit) const {
    const Cursor row(db_->NewIterator({}));
    for (row->SeekForPrev(end); row->Valid() && row->key().ToStringView() >= begin; row->Prev()) {
      visit(row->key().ToStringView(), row->value().ToStringView());
      end = row->key().ToString();
    }
    return end;
  }

  /// Tries keys ever further past `from`, until there is one at which reading can go on.
  [[nodiscard]] Bytes key_beyond_damage(const Bytes& from) const {
    Bytes key = from;
    key.resize(searched_key_bytes);
    while (!key.empty()) {
      if (key.back() == '\xff') {
        key.pop_back();
        continue;
      }
      key.back() = static_cast<char>(static_cast<std::uint8_t>(key.back()) + 1);
      const Cursor row(db_->NewIterator({}));
      row->Seek(key);
      if (!met_damage(row)) {
        return key;
      }
    }
    fail(ErrorCode::corrupt, "cannot repair the database: no key lies beyond its damage");
  }

  Survey survey_;
  NoReplay no_replay_;
  rocksdb::Options options_;
  std::unique_ptr<rocksdb::DB> db_;
};

/// Fills a new database in `fresh` with the tables' rows, and then with the logs' newer ones.
void copy_rows(const TableReader& tables, const std::vector<std::string>& logs,
               const std::string& fresh, std::vector<std::string>& problems) {
  rocksdb::DB* opened = nullptr;
  check_rocks(rocksdb::DB::Open(tuned_options(), fresh, &opened), "repair");
  const std::unique_ptr<rocksdb::DB> db(opened);
  rocksdb::WriteOptions unlogged;
  unlogged.disableWAL = true;
  const auto write = [&](rocksdb::WriteBatch rows) {
    check_rocks(db->Write(unlogged, &rows), "repair");
  };

  rocksdb::WriteBatch rows;
  tables.scan([&](ByteView key, ByteView value) {
    check_rocks(rows.Put(key, value), "repair");
    if (rows.GetDataSize() >= batch_bytes) {
      write(std::exchange(rows, rocksdb::WriteBatch()));
    }
    return true;
  });
  write(std::move(rows));

  const std::uint64_t flushed = tables.last_sequence();
  for (const std::string& path : logs) {
    const LogDamage damage = read_log(path, [&](ByteView batch) {
      if (Sequences::of(batch).begin > flushed) {
        write(rocksdb::WriteBatch(Bytes(batch)));
      }
    });
    if (damage.bytes > 0) {
      problems.push_back(
          fmt::format("{} bytes of the log {} cannot be read", damage.bytes, in_quotes(path)));
    }
  }
  check_rocks(db->Flush({}), "repair");
}

/// Returns where the damaged database is now. At no moment is there no database in `directory`.
std::string swap_in(const std::string& fresh, const std::string& directory) {
  if (!platform::exchange_paths(fresh, directory)) {
    fail_errno("replace", directory);
  }
  std::string kept = fmt::format("{}.damaged-{}", directory, wall_now());
  fs::rename(fresh, kept);
  const fs::path parent = fs::path(directory).parent_path();
  const Descriptor folder(::open(parent.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder || ::fsync(folder.number()) != 0) {
    fail_errno("sync", parent.native());
  }
  return kept;
}

std::vector<std::string> salvage(const std::string& directory,
                                 const std::function<void(Kv&)>& mend) {
  std::vector<std::string> problems;
  const auto damage = find_damage(directory, SyncMark(directory));
  if (damage) {
    problems.push_back(fmt::format("the database is damaged: {}", *damage));
  }
  Survey survey(directory, problems);
  // A table that does not open, and that the manifest does not miss, was left by a crash.
  if (!damage && survey.damaged.empty()) {
    return {};
  }
  const std::string fresh = directory + ".new";
  const std::string scratch = directory + ".tables";
  fs::remove_all(fresh);
  fs::remove_all(scratch);
  fs::create_directory(fresh, directory);
  copy_rows(TableReader(directory, scratch, std::move(survey)), numbered_files(directory, ".log"),
            fresh, problems);
  fs::remove_all(scratch);
  {
    const auto kv = open_rocks(fresh);
    mend(*kv);
    kv->sync();
  }
  problems.push_back(
      fmt::format("the database was rebuilt from all that could be read; its old files are in {}",
                  in_quotes(swap_in(fresh, directory))));
  return problems;
}

}  // namespace

std::vector<std::string> salvage_rocks(const std::string& directory,
                                       const std::function<void(Kv&)>& mend) {
  const DirectoryLock lock(directory);
  try {
    return salvage(fs::canonical(directory), mend);
  } catch (const fs::filesystem_error& error) {
    errno = error.code().value();
    fail_errno("repair the database at", error.path1().native());
  }
}

}  // namespace driftless
