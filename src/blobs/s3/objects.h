#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/clock.h"
#include "blobs/s3/bucket.h"

namespace driftless {

/// One store's objects. They lie in a folder with a random name, so that stores can share a
/// prefix, beside a marker that tells a lost object from a wrong bucket.
/// One thread may `put` and `remove`; any may call the rest.
class Objects {
 public:
  Objects(std::shared_ptr<Disk> local, std::shared_ptr<Bucket> bucket);

  /// Returns false until the first `put`.
  [[nodiscard]] bool exist() const { return !folder().empty(); }

  /// Throws `corrupt` if the object is lost. After any other failure, this and `list` fail at once
  /// for a while, so that a silent server does not keep the engine waiting again and again.
  Bytes get(const std::string& name, std::uint64_t offset, std::uint64_t length);
  std::vector<std::string> list();
  void put(const std::string& name, const std::shared_ptr<File>& file, Upload& upload);
  void remove(const std::string& name);
  void cancel() { bucket_->cancel(); }

 private:
  [[nodiscard]] std::string folder() const;
  void make_folder();
  void require_marker();
  void prepare_to_write();
  template <class Call>
  auto unless_resting(Call call);

  std::shared_ptr<Disk> local_;
  std::shared_ptr<Bucket> bucket_;
  bool prepared_ = false;

  mutable std::mutex mutex_;  ///< Guards the rest.
  std::string folder_;        ///< With its slash.
  Instant rest_until_;
  std::string last_failure_;
};

}  // namespace driftless
