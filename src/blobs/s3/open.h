#pragma once

#include <memory>
#include <optional>
#include <string>

#include "blobs/blob_store.h"
#include "driftless/options.h"

namespace driftless {

/// Writes to `local_directory`, and moves what is sealed there to the bucket in the background.
/// Opening waits for no network. Throws `invalid` if the options are malformed.
std::unique_ptr<BlobStore> open_s3_blobs(const std::string& local_directory,
                                         const S3Options& options);

/// Opens the blob store with S3 or without. A store that has content in a bucket refuses to open
/// without S3, since all that content would look lost.
std::unique_ptr<BlobStore> open_blobs_in(const std::string& directory,
                                         const std::optional<S3Options>& s3);

}  // namespace driftless
