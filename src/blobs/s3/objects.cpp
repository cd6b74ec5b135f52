#include "blobs/s3/objects.h"

#include "base/fail.h"
#include "base/log.h"
#include "blobs/disk/buffer_file.h"
#include "blobs/layout.h"

namespace driftless {
namespace {

constexpr const char* marker = "driftless";
constexpr std::size_t folder_name_bytes = 16;

}  // namespace

Objects::Objects(std::shared_ptr<Disk> local, std::shared_ptr<Bucket> bucket)
    : local_(std::move(local)), bucket_(std::move(bucket)) {
  if (const auto record = local_->open(layout::bucket_folder_record)) {
    folder_ = Extent{record}.read(0, folder_name_bytes) + '/';
  }
}

std::string Objects::folder() const {
  const std::scoped_lock lock(mutex_);
  return folder_;
}

template <class Call>
auto Objects::unless_resting(Call call) {
  const Instant start = steady_now();
  if (const std::scoped_lock lock(mutex_); start < rest_until_) {
    throw Error(ErrorCode::failed, last_failure_);
  }
  try {
    return call();
  } catch (const Error& error) {
    const Instant now = steady_now();
    const std::scoped_lock lock(mutex_);
    rest_until_ = now + std::min<Duration>(limits::s3_rest_per_wait * (now - start),
                                           limits::s3_longest_pause);
    last_failure_ = error.what();
    throw;
  }
}

Bytes Objects::get(const std::string& name, std::uint64_t offset, std::uint64_t length) {
  std::optional<Bytes> bytes = unless_resting([&] {
    auto found = exist() ? bucket_->get(folder() + name, offset, length) : std::nullopt;
    if (!found && exist()) {
      // The object is asked for again, in case the server was still starting the first time.
      require_marker();
      found = bucket_->get(folder() + name, offset, length);
    }
    return found;
  });
  if (!bytes) {
    fail(ErrorCode::corrupt, "the blob file {} is neither here nor in the S3 bucket", name);
  }
  return std::move(*bytes);
}

std::vector<std::string> Objects::list() {
  return exist() ? unless_resting([&] { return bucket_->list(folder()); })
                 : std::vector<std::string>();
}

void Objects::put(const std::string& name, const std::shared_ptr<File>& file, Upload& upload) {
  prepare_to_write();
  bucket_->put(folder() + name, file, upload);
}

void Objects::remove(const std::string& name) {
  if (exist()) {
    prepare_to_write();
    bucket_->remove(folder() + name);
  }
}

void Objects::prepare_to_write() {
  if (!exist()) {
    make_folder();
  } else if (!prepared_) {
    require_marker();
    try {
      bucket_->abort_uploads(folder());
    } catch (const Error& error) {
      log::warn("parts of unfinished uploads may remain in the bucket: {}", error.what());
    }
  }
  prepared_ = true;
}

void Objects::make_folder() {
  const std::string name = Random::from_system().seed().hex().substr(0, folder_name_bytes);
  const auto note = std::make_shared<BufferFile>();
  note->write(0, "This folder holds the content of one driftless node.\n");
  Upload upload;
  bucket_->put(name + '/' + marker, note, upload);
  layout::write_state(*local_, layout::bucket_folder_record, name + '\n');
  const std::scoped_lock lock(mutex_);
  folder_ = name + '/';
}

void Objects::require_marker() {
  if (!bucket_->get(folder() + marker, 0, 1)) {
    fail(ErrorCode::failed,
         "the S3 bucket lacks this node's folder {}; set s3.endpoint, s3.bucket and s3.prefix as "
         "they were",
         in_quotes(folder()));
  }
}

}  // namespace driftless
