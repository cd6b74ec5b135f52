#pragma once

#include <cstdint>
#include <memory>

#include "blobs/disk/disk.h"
#include "blobs/s3/bucket.h"

namespace driftless {

/// A disk whose sealed files move on to a bucket. All else, and every write, goes to `local`.
std::shared_ptr<Disk> bucket_disk(std::shared_ptr<Disk> local, std::shared_ptr<Bucket> bucket,
                                  std::uint64_t cache_bytes);

}  // namespace driftless
