#include "cli/files.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "base/clock.h"
#include "base/fail.h"
#include "base/limits.h"
#include "base/text/text_encoding.h"
#include "cli/output/output.h"
#include "platform/durability.h"
#include "platform/system_calls.h"

namespace driftless::cli {
namespace {

namespace fs = std::filesystem;

struct stat status_of(const Descriptor& file) {
  struct stat status{};
  ::fstat(file.number(), &status);
  return status;
}

/// Whether to try a failed read or write again. Another program may have left the descriptor
/// non-blocking, so this waits until it is ready for `events`.
bool worth_retrying(int descriptor, short events) {
  if (errno != EAGAIN) {
    return errno == EINTR;
  }
  pollfd watched{.fd = descriptor, .events = events};
  ::poll(&watched, 1, -1);
  return true;
}

/// A file system that does not know its size is taken to have room.
bool has_room(const std::string& directory, std::uint64_t bytes) {
  std::error_code unknown;
  const fs::space_info disk = fs::space(directory, unknown);
  return unknown || disk.capacity == 0 || disk.available >= bytes;
}

std::string name_beside(const std::string& target) {
  return fs::path(target).replace_filename(fmt::format(".driftless-{}-{}", ::getpid(), wall_now()));
}

}  // namespace

InputFile::InputFile(const std::string& path)
    : name_(path == "-" ? "stdin" : path),
      file_(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                        : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (!file_) {
    fail_errno("read", name_);
  }
  if (S_ISDIR(status_of(file_).st_mode)) {
    fail(ErrorCode::failed, "{} is a directory; 'driftless import' copies those", in_quotes(name_));
  }
}

std::size_t InputFile::read(char* buffer, std::size_t capacity) {
  while (true) {
    const auto count = ::read(file_.number(), buffer, capacity);
    if (count >= 0) {
      return static_cast<std::size_t>(count);
    }
    if (!worth_retrying(file_.number(), POLLIN)) {
      fail_errno("read", name_);
    }
  }
}

Source InputFile::source() {
  return [this](char* buffer, std::size_t capacity) { return read(buffer, capacity); };
}

std::string InputFile::whole(std::size_t limit, std::string_view what) {
  std::string bytes;
  std::string piece(limits::command_buffer_bytes, '\0');
  while (const std::size_t count = read(piece.data(), piece.size())) {
    bytes.append(piece, 0, count);
    if (bytes.size() > limit) {
      fail(ErrorCode::invalid, "{} is too large: {} is at most {} bytes", in_quotes(name_), what,
           limit);
    }
  }
  return bytes;
}

std::string InputFile::secret() {
  constexpr std::string_view blank = " \t\r\n";
  std::string text(require_text(whole(limits::secret_text_bytes, "a ticket or a key"), name_));
  text.erase(0, text.find_first_not_of(blank));
  text.erase(text.find_last_not_of(blank) + 1);
  return text;
}

void InputFile::take_in(const std::string& directory, std::uint64_t reserve, std::uint64_t quota,
                        const FormatCheck& check) {
  if (S_ISREG(status_of(file_).st_mode)) {
    return;
  }
  Descriptor copy = scratch_file(directory);
  if (!copy) {
    return;  // Opening the store will say what is wrong with the directory.
  }
  std::uint64_t copied = 0;
  bool copying = false;
  const Source tee = [&](char* buffer, std::size_t capacity) {
    copying = true;
    const std::size_t count = read(buffer, capacity);
    copied += count;
    // A small value travels in its entry, which the quota does not count.
    if (copied > limits::inline_bytes && quota != 0 && copied > quota) {
      fail(ErrorCode::no_space, "{} is over the quota of {} bytes; raise the quota",
           in_quotes(name_), quota);
    }
    // Small input may use the reserve, as entries do.
    if (copied > limits::command_piece_bytes && !has_room(directory, reserve + count)) {
      fail(ErrorCode::no_space,
           "there is no room for {} after {} bytes: with no daemon, piped input waits in {}; free "
           "some of the disk, or name a regular file",
           in_quotes(name_), copied - count, in_quotes(directory));
    }
    write_all(copy.number(), {buffer, count}, directory);
    copying = false;
    return count;
  };
  try {
    check(tee);
  } catch (const Error&) {
    // A fault in the format is left for the command, which may keep what comes before it.
    if (copying) {
      throw;
    }
  }
  ::lseek(copy.number(), 0, SEEK_SET);
  file_ = std::move(copy);
}

std::uint64_t InputFile::size() const {
  const struct stat status = status_of(file_);
  return S_ISREG(status.st_mode) ? static_cast<std::uint64_t>(status.st_size) : 0;
}

OutputFile::OutputFile(std::string path, Readers readers) : name_(std::move(path)) {
  struct stat old{};
  const bool exists = ::stat(name_.c_str(), &old) == 0;
  const bool inherited = name_.starts_with("/dev/std") || name_.starts_with("/dev/fd/");
  if (inherited || name_.empty() || (exists && !S_ISREG(old.st_mode))) {
    file_ = Descriptor(::open(name_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  } else if (!exists || ::access(name_.c_str(), W_OK) == 0) {
    target_ = exists ? fs::canonical(name_) : fs::absolute(name_);
    open_beside_target(readers == Readers::owner || exists ? 0600 : 0666);
    if (file_ && exists && readers == Readers::usual) {
      ::fchmod(file_.number(), old.st_mode & ACCESSPERMS);
    }
  }
  if (!file_) {
    fail_errno("write", name_);
  }
}

/// Without a name where the file system allows it, so that not even a kill leaves anything behind.
void OutputFile::open_beside_target(unsigned mode) {
  file_ = platform::create_unnamed(fs::path(target_).parent_path(), mode);
  if (!file_) {
    temporary_ = name_beside(target_);
    file_ = Descriptor(::open(temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode));
  }
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) {
    ::unlink(temporary_.c_str());
  }
}

void OutputFile::write(std::string_view bytes) { write_all(file_.number(), bytes, name_); }

void OutputFile::commit() {
  const auto require = [this](int result) {
    if (result != 0) {
      fail_errno("write", name_);
    }
  };
  if (target_.empty()) {
    // A disk, or a file behind /dev/stdout, can be synced. A pipe or a terminal cannot.
    const mode_t mode = status_of(file_).st_mode;
    require(S_ISREG(mode) || S_ISBLK(mode) ? ::fsync(file_.number()) : 0);
    return;
  }
  require(::fsync(file_.number()));
  if (temporary_.empty()) {
    const std::string unnamed = platform::path_of_descriptor(file_.number());
    temporary_ = name_beside(target_);
    require(::linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW));
    // The count of links is the file's own, and a sync of the directory need not cover it.
    require(::fsync(file_.number()));
  }
  require(::rename(temporary_.c_str(), target_.c_str()));
  temporary_.clear();
  const Descriptor folder(::open(fs::path(target_).parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  if (!folder) {
    // The user may write to the directory, but not read it.
    require(platform::sync_file_system(file_) ? 0 : -1);
  } else if (::fsync(folder.number()) != 0 && errno != EINVAL) {
    fail_errno("write", name_);
  }
}

std::string_view require_text(std::string_view bytes, std::string_view name) {
  if (const auto text = text_in(bytes)) {
    return *text;
  }
  fail(ErrorCode::invalid, "{} is UTF-16, UTF-32 or not text; save it as UTF-8", in_quotes(name));
}

void skip(const Source& source, std::uint64_t most) {
  std::string piece(limits::command_piece_bytes, '\0');
  while (most > 0) {
    const std::size_t count = source(piece.data(), std::min<std::uint64_t>(piece.size(), most));
    most = count == 0 ? 0 : most - count;
  }
}

void write_all(int descriptor, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const auto count = ::write(descriptor, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EPIPE && descriptor == STDOUT_FILENO) {
      throw OutputClosed();
    } else if (!worth_retrying(descriptor, POLLOUT)) {
      fail_errno("write", name);
    }
  }
}

Descriptor scratch_file(const std::string& directory) {
  std::string path = directory + "/scratch-XXXXXX";
  Descriptor file(::mkostemp(path.data(), O_CLOEXEC));
  if (file) {
    ::unlink(path.c_str());
  }
  return file;
}

}  // namespace driftless::cli
