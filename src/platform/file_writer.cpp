#include "platform/file_writer.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/limits.h"
#include "base/zeros.h"

namespace driftless::platform {

bool FileWriter::write_runs(ByteView bytes) {
  while (!bytes.empty()) {
    const ByteRun run = first_run(static_cast<std::uint64_t>(written_), bytes);
    auto count = static_cast<ssize_t>(run.bytes.size());
    // Some file systems cannot lengthen a file in this way, and there the zeros are written.
    if (!run.zeros || ::ftruncate(file_, written_ + count) != 0) {
      count = ::pwrite(file_, run.bytes.data(), run.bytes.size(), written_);
    }
    if (count < 0 && errno != EINTR) {
      return false;
    }
    if (count > 0) {
      written_ += count;
      bytes.remove_prefix(static_cast<std::size_t>(count));
    }
  }
  return true;
}

bool FileWriter::write(ByteView bytes) {
  constexpr off_t step = limits::write_behind_bytes;
  // This much unfinished writing keeps a fast device busy.
  constexpr off_t in_flight = 16 * step;
  if (!write_runs(bytes)) {
    return false;
  }
  for (; written_ - started_ >= step; started_ += step) {
    ::sync_file_range(file_, started_, step, SYNC_FILE_RANGE_WRITE);
  }
  for (; started_ - dropped_ > in_flight; dropped_ += step) {
    // An error that is reported here is not reported again by a sync. These four errors do not
    // come from the disk.
    if (::sync_file_range(file_, dropped_, step, SYNC_FILE_RANGE_WAIT_BEFORE) != 0 &&
        errno != ENOSYS && errno != EPERM && errno != EINVAL && errno != EINTR) {
      return false;
    }
    ::posix_fadvise(file_, dropped_, step, POSIX_FADV_DONTNEED);
  }
  return true;
}

}  // namespace driftless::platform
