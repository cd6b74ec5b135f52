#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "store/store.h"

namespace driftless {

/// Frees blobs that nothing keeps, and the files that they leave empty. Unless a user asked, it
/// reads only the garbage and cleanup tables, so its cost follows what there is to free.
class Collector {
 public:
  enum class Reason : std::uint8_t {
    routine,  ///< Frees only what has been spared long enough.
    asked,    ///< Replaced content too, and whatever a crash or a cancelled download left.
    full,     ///< Replaced and voided content too, and cancelled downloads.
  };

  /// If `asked`, it lists the blob store's files, for which it needs no lock on the store.
  Collector(Store& store, Reason reason);

  /// Does a bounded amount of work, so that the caller can let others use the store between steps.
  /// Returns whether there is more to do.
  bool step();
  [[nodiscard]] std::uint64_t freed_bytes() const { return freed_; }

 private:
  bool drop_garbage(Space& space);
  bool clear_next_file();
  /// Moves some of a pack's blobs out. Returns whether it was empty already.
  bool empty_pack(FileId file);
  bool remove_unnamed_files();
  void remove_unwanted_partials();

  Store& store_;
  Reason reason_;
  FileId next_file_ = 0;
  std::vector<FileId> unchecked_files_;
  std::uint64_t freed_ = 0;
};

/// Deletes the large files that rows have stopped naming, if there are any.
void remove_released_files(Store& store);

/// Returns the name under which a space's unfinished download is kept in the blob store.
std::string partial_name(const Space& space, const Hash& hash);

}  // namespace driftless
