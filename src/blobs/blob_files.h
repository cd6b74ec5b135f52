#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "base/files/descriptor_budget.h"
#include "blobs/blob_store.h"
#include "blobs/disk/disk.h"
#include "blobs/disk/file_pool.h"

namespace driftless {

/// Manages the numbered files of a store. It gives out numbers, keeps recently read files open, and
/// puts off removing those that are pinned. Any thread may call it.
class BlobFiles : public std::enable_shared_from_this<BlobFiles> {
 public:
  explicit BlobFiles(std::shared_ptr<Disk> disk,
                     const DescriptorBudget& budget = DescriptorBudget::current())
      : disk_(std::move(disk)),
        downloads_(std::make_shared<FilePool>(disk_, budget.download_files)),
        most_open_(budget.blob_files) {}

  [[nodiscard]] Disk& disk() const { return *disk_; }
  /// Opens the files of unfinished downloads, of which there may be any number.
  [[nodiscard]] FilePool& downloads() const { return *downloads_; }

  FileId new_id();
  std::vector<FileId> list();

  /// Throws `corrupt` if it is missing.
  std::shared_ptr<File> open(FileId file, std::string_view suffix);
  /// Returns the number of places that may have a blob's bytes: several only if it is lent.
  static std::size_t copies(const Location& location);
  /// Opens one copy of a blob. The result's file is null for a lent copy that is gone.
  Extent open_copy(const Location& location, std::size_t copy);
  /// Does what `Disk::drop_cached` does.
  bool drop_cached(FileId file);

  /// Moves a complete, synced file to its lasting name, which is durable after `flush`.
  void seal(const std::string& name, FileId file, std::string_view suffix);
  void flush();
  /// Notes that this process has itself verified all the bytes of a download.
  void note_verified(FileId file);
  /// Does what the function of this name does for a `BlobStore`.
  std::optional<std::string> path_of_download(const Location& location);

  std::shared_ptr<void> pin(FileId file);
  bool pinned(FileId file);
  enum class Removal : std::uint8_t { none, bytes, all };
  void remove(FileId file, Removal removal);

 private:
  struct PinCount {
    std::size_t count = 0;
    Removal removal = Removal::none;  ///< Due when the last one goes.
  };
  struct OpenFile {
    std::shared_ptr<File> file;
    std::uint64_t last_use = 0;
  };
  /// The suffix is one of `layout`'s constants.
  using Key = std::pair<FileId, std::string_view>;

  FileId first_unused_id();
  std::shared_ptr<File> recall(const Key& key);
  void remember(const Key& key, std::shared_ptr<File> file);
  void unpin(FileId file) noexcept;

  std::shared_ptr<Disk> disk_;
  std::shared_ptr<FilePool> downloads_;
  std::size_t most_open_;

  std::mutex mutex_;  ///< Guards the next four, and is never held while the disk works.
  std::map<FileId, PinCount> pins_;
  std::map<Key, OpenFile> open_;
  std::uint64_t uses_ = 0;
  std::set<FileId> verified_;

  std::mutex naming_mutex_;  ///< Guards the rest.
  Interval<FileId> reserved_ids_;
  bool names_synced_ = true;
};

}  // namespace driftless
