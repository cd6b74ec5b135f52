#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "blobs/blob_store.h"

namespace driftless {

/// Keeps blob files readable for the snapshots whose rows may still name them. A file that is
/// removed while leases are open goes when the last of those ends. Any thread may call it.
class FileLeases {
 public:
  /// It must begin before its snapshot is taken.
  class Lease {
   public:
    explicit Lease(FileLeases& leases);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

   private:
    friend class FileLeases;

    FileLeases& leases_;
    std::vector<std::shared_ptr<void>> pins_;
  };

  /// Call this after the commit that stopped naming a file, and before removing the file.
  void keep_for_open_leases(BlobStore& blobs, FileId file);

 private:
  std::mutex mutex_;  ///< Guards `open_` and the pins of each.
  std::vector<Lease*> open_;
};

}  // namespace driftless
