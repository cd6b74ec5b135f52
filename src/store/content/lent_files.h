#pragma once

#include <functional>
#include <string>
#include <vector>

#include "store/space_state.h"

namespace driftless {

/// One of the user's files, as it was when it had a blob's bytes.
struct LentFile {
  std::string path;
  FileStat stat;

  friend bool operator==(const LentFile&, const LentFile&) = default;
};

/// Remembers how each file of a lent blob looked. The user may change or delete such a file at any
/// moment, so the node looks at it again whenever it is about to say that it has the blob.
class LentFiles {
 public:
  explicit LentFiles(SpaceState& state) : state_(state) {}

  [[nodiscard]] std::vector<LentFile> recorded(const Hash& hash) const;
  /// Returns those of the location's files that are unchanged, without reading them. A file that
  /// has no recorded stat counts as unchanged if it has the blob's size.
  [[nodiscard]] std::vector<LentFile> unchanged(const Hash& hash, const Location& location) const;
  /// The first blob that has recorded files and for which `matches` holds.
  [[nodiscard]] std::optional<Hash> find(const std::function<bool(const Hash&)>& matches) const;

  void put(const Hash& hash, const std::vector<LentFile>& files);
  void erase(const Hash& hash) { state_.tables.lent_files.erase(hash.encoded()); }

 private:
  SpaceState& state_;
};

}  // namespace driftless
