#include "store/kv/rocks_check.h"

#include <fcntl.h>
#include <rocksdb/wal_filter.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

#include "base/fail.h"
#include "base/log.h"
#include "store/kv/rocks_log_reader.h"
#include "store/kv/rocks_options.h"
#include "store/kv/table.h"

namespace driftless {
namespace {

constexpr std::size_t number_bytes = sizeof(std::uint64_t);

/// Notes which rows RocksDB would replay from its logs, and spares it the work of replaying them.
class Replay final : public rocksdb::WalFilter {
 public:
  [[nodiscard]] const char* Name() const override { return "driftless"; }

  WalProcessingOption LogRecord(const rocksdb::WriteBatch& batch, rocksdb::WriteBatch* /*changed*/,
                                bool* /*is_changed*/) const override {
    const Sequences next = Sequences::of(batch.Data());
    if (!unbroken) {
      unbroken = next;
    } else if (next.begin == unbroken->end) {
      unbroken->end = next.end;
    }
    return WalProcessingOption::kIgnoreCurrentRecord;
  }

  /// The rows from the first up to any gap.
  mutable std::optional<Sequences> unbroken;
};

/// Says where the logs go on after they have lost the row with the sequence number `lost`.
std::optional<std::string> find_gap(const std::vector<std::string>& logs, std::uint64_t lost) {
  for (const std::string& path : logs) {
    bool goes_on = false;
    const LogDamage damage =
        read_log(path, [&](ByteView batch) { goes_on |= Sequences::of(batch).begin > lost; });
    if (damage.before_end) {
      return fmt::format("the log {} is unreadable before its end", in_quotes(path));
    }
    if (goes_on) {
      return fmt::format("writes from before the log {} are missing", in_quotes(path));
    }
  }
  return std::nullopt;
}

}  // namespace

SyncMark::SyncMark(const std::string& directory)
    : path_(directory + "/SYNCED"),
      file_(::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)) {
  if (!file_) {
    fail_errno("open", path_);
  }
}

std::optional<std::uint64_t> SyncMark::read() const {
  Bytes bytes(2 * number_bytes, '\0');
  if (::pread(file_.number(), bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
    return std::nullopt;
  }
  const std::uint64_t sequence = key_number(bytes.substr(0, number_bytes));
  return bytes.ends_with(number_key(~sequence)) ? std::optional(sequence) : std::nullopt;
}

bool SyncMark::write(std::uint64_t sequence) const {
  const Bytes bytes = number_key(sequence) + number_key(~sequence);
  return ::pwrite(file_.number(), bytes.data(), bytes.size(), 0) == std::ssize(bytes);
}

void SyncMark::raise(std::uint64_t sequence) const { std::ignore = write(sequence); }

void SyncMark::lower(std::uint64_t sequence) const {
  if (!write(sequence) || ::fdatasync(file_.number()) != 0) {
    fail_errno("write", path_);
  }
}

std::optional<std::string> find_damage(const std::string& directory, const SyncMark& mark) {
  const std::optional<std::uint64_t> synced = mark.read();
  const std::vector<std::string> logs = numbered_files(directory, ".log");
  if (::access((directory + "/CURRENT").c_str(), F_OK) != 0 && errno == ENOENT) {
    const bool is_new = !synced && logs.empty() && numbered_files(directory, ".sst").empty();
    return is_new ? std::nullopt : std::optional<std::string>("its file CURRENT is missing");
  }

  Replay replay;
  rocksdb::Options options = tuned_options();
  options.create_if_missing = false;
  options.wal_filter = &replay;
  rocksdb::DB* opened = nullptr;
  const rocksdb::Status status = rocksdb::DB::OpenForReadOnly(options, directory, &opened);
  const std::unique_ptr<rocksdb::DB> tables(opened);
  if (is_damage(status)) {
    return status.ToString();
  }
  check_rocks(status, "open");

  std::uint64_t first_lost = tables->GetLatestSequenceNumber() + 1;
  const bool replays = replay.unbroken && replay.unbroken->begin <= first_lost;
  first_lost = replays ? replay.unbroken->end : first_lost;
  if (synced && *synced < first_lost) {
    return std::nullopt;
  }
  auto gap = find_gap(logs, first_lost);
  if (!synced) {
    // A power cut can leave the same gap among writes that were never acknowledged.
    if (gap) {
      log::warn("the database has lost its newest writes: {}", *gap);
    }
    return std::nullopt;
  }
  std::error_code unknown;
  if (!gap && !replays && (logs.empty() || std::filesystem::file_size(logs.back(), unknown) == 0)) {
    return "its newest writes are gone, with a log or with the end of its manifest";
  }
  return gap;
}

}  // namespace driftless
