// What a folder knows about its files. It is kept in the node's notes.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/files/file_stat.h"
#include "folder/fs/traits.h"
#include "folder/notes.h"
#include "folder/plan/private_files.h"
#include "folder/plan/version.h"

namespace driftless::folder {

/// A write to the space or the disk that is about to be made. The two cannot change together with
/// the record, so after a crash this tells the folder's own work from a user's or a peer's.
struct Intent {
  enum class Way : std::uint8_t {
    sending = 0,
    receiving = 1,
    removing = 2,  ///< The file is to leave the key. It has no version, and nor has the next.
    sending_delete = 3,
  };
  Way way = Way::sending;
  Version version;

  friend bool operator==(const Intent&, const Intent&) = default;
};

struct SyncRecord {
  std::optional<Version> synced;  ///< What disk and space both had when last in step.
  FileStat stat;                  ///< While the file has this stat, it is `synced`.
  std::optional<Intent> intent;
  /// The file is ignored, hidden by a mount or not checked out, so if it goes, that is no delete.
  bool dormant = false;
  /// The file may change without its stat showing that, so it is to be read again.
  bool reread = false;
  /// The directory was attached anew or replaced by a copy, and the key has not been looked at
  /// since. Its file may be an old version, and if it is missing, that is no delete.
  bool merging = false;

  [[nodiscard]] bool describes(const FileStat& found) const { return synced && stat == found; }

  friend bool operator==(const SyncRecord&, const SyncRecord&) = default;
};

class SyncRecords {
 public:
  using Map = std::map<std::string, SyncRecord>;
  /// Enough to find a rename or a spare copy, however many links or copies a file has.
  static constexpr std::size_t a_few = 8;

  /// Reads them all. `traits` must outlive this.
  SyncRecords(Node& node, const SpaceId& space, const Traits& traits);

  [[nodiscard]] const Map& all() const { return records_; }
  /// An empty record if there is none.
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

 private:
  /// Ordered by key within each number, so that what is found does not depend on addresses.
  using Index = std::set<std::pair<std::uint64_t, std::string_view>>;

  void index(const Map::value_type& item, bool present);
  void remember_if_private(const std::string& key, const SyncRecord& old);
  [[nodiscard]] std::vector<std::string> keys_with(const Index& index, const Digest& hash,
                                                   std::size_t most) const;
  static std::vector<std::string> keys_at(const Index& index, std::uint64_t number,
                                          std::size_t most);

  NoteTable notes_;
  const Traits& traits_;
  PrivateFiles private_files_;
  Map records_;
  std::uint64_t files_ = 0;
  Index by_inode_;
  Index by_content_;
  Index dormant_by_content_;
};

}  // namespace driftless::folder
