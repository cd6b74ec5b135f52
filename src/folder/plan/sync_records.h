// What a folder knows about its files. It is kept in the node's notes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "folder/fs/traits.h"
#include "folder/plan/private_files.h"
#include "folder/plan/record_table.h"

namespace driftless::folder {

class SyncRecords {
 public:
  /// Enough to find a rename or a spare copy, however many links or copies a file has.
  static constexpr std::size_t a_few = 8;

  /// Reads them all. `traits` must outlive this.
  SyncRecords(Node& node, const SpaceId& space, const Traits& traits);

  /// Returns the first key that has a record and is not below `from`.
  [[nodiscard]] std::optional<std::string> key_from(const std::string& from) const {
    return table_.key_from(from);
  }
  /// Calls `visit` with each key in order. It sheds records as it goes.
  void for_each_key(const std::function<void(const std::string&)>& visit);
  /// An empty record if there is none. The reference lasts until the next `shed`.
  [[nodiscard]] const SyncRecord& of(const std::string& key) const;
  /// Whether the record says all that there is to know of a file with this stat.
  [[nodiscard]] bool is_current(const SyncRecord& record, const FileStat& stat) const;
  /// How many are `counted`.
  [[nodiscard]] std::uint64_t files() const { return files_; }
  /// Whether losing the key counts towards a mass delete.
  [[nodiscard]] bool counted(const std::string& key) const;
  [[nodiscard]] bool any_under(const std::string& directory) const;
  /// Keys whose files had this inode.
  [[nodiscard]] std::vector<std::string> with_inode(std::uint64_t inode,
                                                    std::size_t most = a_few) const;
  /// Keys whose files had this content, and are not dormant.
  [[nodiscard]] std::vector<std::string> with_content(const Digest& hash,
                                                      std::size_t most = a_few) const;
  [[nodiscard]] std::vector<std::string> dormant_with_content(const Digest& hash) const;
  [[nodiscard]] const PrivateFiles& private_files() const { return private_files_; }

  /// A record that says nothing is erased.
  void set(const std::string& key, SyncRecord record);
  /// Sets one field, and leaves the others as they are.
  template <class Value>
  void update(const std::string& key, Value SyncRecord::* field, Value value) {
    SyncRecord record = of(key);
    record.*field = std::move(value);
    set(key, record);
  }
  void intend(const std::string& key, Intent::Way way, const Version& version) {
    update(key, &SyncRecord::intent, std::optional(Intent{way, version}));
  }
  /// Makes the changes durable. What they say of the disk must be durable already.
  void save();
  /// Frees memory. No reference to a record may be held across it.
  void shed() { table_.shed(); }

 private:
  void remember_if_private(const std::string& key, const SyncRecord& old);

  const Traits& traits_;
  PrivateFiles private_files_;
  std::uint64_t files_ = 0;
  mutable RecordTable table_;  ///< Reading it fills its cache.
};

}  // namespace driftless::folder
