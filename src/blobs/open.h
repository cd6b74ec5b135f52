#pragma once

#include <memory>
#include <string>

#include "blobs/blob_store.h"
#include "blobs/disk/disk.h"
#include "blobs/disk/memory_disk.h"

namespace driftless {

/// Starts no thread, and takes constant time. Only one blob store at a time may use a disk.
std::unique_ptr<BlobStore> open_blobs(std::shared_ptr<Disk> disk);

/// Creates `directory` if need be. Only its owner can read what is in it.
std::shared_ptr<Disk> local_disk(const std::string& directory);

std::shared_ptr<MemoryDisk> memory_disk();

}  // namespace driftless
