#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "blobs/disk/disk.h"
#include "driftless/options.h"

namespace driftless {

/// How far an upload in parts has come. Kept between attempts, it lets the next one go on.
struct Upload {
  std::string id;
  std::vector<std::string> etags;
};

/// The objects under one prefix. Every failure is `failed`. Any thread may call it.
class Bucket {
 public:
  virtual ~Bucket() = default;

  /// Returns fewer than `length` bytes only at the object's end, and nothing if it does not exist.
  virtual std::optional<Bytes> get(const std::string& key, std::uint64_t offset,
                                   std::uint64_t length) = 0;
  virtual void put(const std::string& key, const std::shared_ptr<File>& file, Upload& upload) = 0;
  /// Does nothing if there is no such object.
  virtual void remove(const std::string& key) = 0;
  /// Returns the rest of each key that begins with `start`.
  virtual std::vector<std::string> list(const std::string& start) = 0;
  /// Frees the parts of unfinished uploads, which a bucket keeps and charges for but does not show.
  virtual void abort_uploads(const std::string& start) = 0;
  /// Makes the calls under way, and all later ones, fail.
  virtual void cancel() = 0;
};

/// Sends no request yet. Throws `invalid` if the options are malformed.
std::shared_ptr<Bucket> s3_bucket(const S3Options& options);

}  // namespace driftless
