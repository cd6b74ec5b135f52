#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "folder/notes.h"
#include "folder/plan/sync_record.h"

namespace driftless::folder {

/// Stores sync records in the node's notes, and finds them by key, inode or content.
///
/// The keys are divided into pages, and only the pages last read are in memory. An index says which
/// pages have an inode or some content. It takes about 25 bytes for each file, and spares nearly
/// every search a read.
class RecordTable {
 public:
  using Visit = std::function<void(const std::string& key, const SyncRecord& record)>;
  using Filter = std::function<bool(const SyncRecord& record)>;
  struct Sizes {
    /// A larger page is split. Reading one costs about as much as placing a file.
    std::size_t page_records = 64;
    /// These hold a few rounds of keys in order, in about 5 MB.
    std::size_t cached_pages = 256;
  };

  /// Reads all the records once, and shows each to `visit`.
  RecordTable(NoteTable notes, Sizes sizes, const Visit& visit);

  /// Returns null if there is none. The record stays in place until it is erased, or until `shed`.
  const SyncRecord* find(const std::string& key);
  /// Returns the first key that is not below `from`.
  std::optional<std::string> key_from(const std::string& from);
  /// These two return up to `most` keys of files.
  std::vector<std::string> with_inode(std::uint64_t inode, std::size_t most);
  std::vector<std::string> with_content(const Digest& hash, bool dormant, std::size_t most);

  /// A null record erases the key's.
  void put(const std::string& key, const SyncRecord* record);
  void save();
  /// Frees the saved pages that are beyond the cache's size.
  void shed();
  [[nodiscard]] std::size_t pages_in_memory() const { return loaded_.size(); }

 private:
  using PageId = std::uint32_t;
  /// A short hash of an inode or of some content.
  using Tag = std::uint32_t;
  using Records = std::map<std::string, SyncRecord>;

  /// It has the keys above `after`, up to and including the next page's `after`.
  struct Page {
    std::string after;
    std::size_t size = 0;
    std::optional<Records> records;
    std::uint64_t unsaved_at = 0;  ///< It has unsaved changes if this equals `saves_`.
  };
  using Pages = std::map<std::string_view, PageId>;

  Pages::iterator page_of(const std::string& key);
  Records& load(PageId id);
  PageId add_page(std::string after);
  void split(PageId id);
  std::vector<std::uint64_t>& bucket_of(Tag tag) { return index_.at(tag % index_.size()); }
  void index(PageId id, const SyncRecord& record);
  void unindex(PageId id, const SyncRecord& record);
  std::vector<std::string> search(Tag tag, std::size_t most, const Filter& matches);

  NoteTable notes_;
  Sizes sizes_;
  std::deque<Page> pages_;  ///< By id.
  std::vector<PageId> free_ids_;
  Pages by_start_;             ///< By `after`.
  std::deque<PageId> loaded_;  ///< In the order in which they came into memory.
  std::uint64_t saves_ = 1;
  /// Each bucket is a sorted set of numbers, which have a tag above a page's id.
  std::array<std::vector<std::uint64_t>, 1024> index_;
};

}  // namespace driftless::folder
