#include "store/content/file_leases.h"

namespace driftless {

FileLeases::Lease::Lease(FileLeases& leases) : leases_(leases) {
  const std::scoped_lock lock(leases_.mutex_);
  leases_.open_.push_back(this);
}

FileLeases::Lease::~Lease() {
  const std::scoped_lock lock(leases_.mutex_);
  std::erase(leases_.open_, this);
}

void FileLeases::keep_for_open_leases(BlobStore& blobs, FileId file) {
  const std::scoped_lock lock(mutex_);
  for (Lease* lease : open_) {
    lease->pins_.push_back(blobs.pin({}, {.file = file}).pin);
  }
}

}  // namespace driftless
