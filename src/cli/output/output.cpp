#include "cli/output/output.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/fail.h"
#include "base/limits.h"
#include "cli/files.h"
#include "platform/system_calls.h"

namespace driftless::cli {
namespace {

/// A reader that takes nothing for this long may be waiting for the store.
constexpr int stall_milliseconds = 500;

mode_t stdout_kind() {
  struct stat status{};
  ::fstat(STDOUT_FILENO, &status);
  return status.st_mode & S_IFMT;
}

}  // namespace

void write_to_stderr(std::string line) {
  line += '\n';
  (void)std::fwrite(line.data(), 1, line.size(), stderr);
}

void occupy_standard_descriptors() {
  for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(number, F_GETFD) < 0) {
      ::open("/dev/null", number == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    }
  }
}

void Output::write(std::string_view bytes) {
  if (buffer_.size() + bytes.size() > limits::command_buffer_bytes) {
    flush();
  }
  if (bytes.size() > limits::command_buffer_bytes) {
    send(bytes);
  } else {
    buffer_ += bytes;
  }
}

void Output::flush() {
  const std::string bytes = std::exchange(buffer_, {});
  send(bytes);
}

bool Output::is_terminal() { return ::isatty(STDOUT_FILENO) == 1; }

bool Output::is_file() { return stdout_kind() == S_IFREG; }

void Output::require_reader() {
  pollfd watched{.fd = STDOUT_FILENO};
  if (::poll(&watched, 1, 0) > 0) {
    throw OutputClosed();
  }
}

void Output::never_stall(const std::string& directory) {
  if (stdout_kind() == S_IFIFO) {
    directory_ = directory;
    // Opened anew, because other processes may share stdout's own flags.
    pipe_ = Descriptor(::open(platform::path_of_descriptor(STDOUT_FILENO).c_str(),
                              O_WRONLY | O_NONBLOCK | O_CLOEXEC));
  }
}

void Output::finish() {
  pipe_ = {};
  try {
    std::string piece(set_aside_ ? limits::command_piece_bytes : 0, '\0');
    for (off_t offset = 0; set_aside_;) {
      const auto count = ::pread(set_aside_.number(), piece.data(), piece.size(), offset);
      if (count < 0) {
        fail_errno("read back output from", directory_);
      }
      if (count == 0) {
        set_aside_ = {};
      }
      write_all(STDOUT_FILENO, {piece.data(), static_cast<std::size_t>(count)}, "stdout");
      offset += count;
    }
    flush();
  } catch (const OutputClosed&) {
    return;
  }
}

void Output::send(std::string_view bytes) {
  if (pipe_ && !set_aside_) {
    bytes = offer(bytes);
    if (!bytes.empty()) {
      set_aside_ = scratch_file(directory_);
    }
  }
  if (set_aside_) {
    write_all(set_aside_.number(), bytes, directory_);
  } else {
    write_all(STDOUT_FILENO, bytes, "stdout");
  }
}

std::string_view Output::offer(std::string_view bytes) const {
  pollfd watched{.fd = pipe_.number(), .events = POLLOUT};
  while (!bytes.empty()) {
    const auto count = ::write(pipe_.number(), bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EPIPE) {
      throw OutputClosed();
    } else if (errno != EAGAIN || ::poll(&watched, 1, stall_milliseconds) == 0) {
      break;
    }
  }
  return bytes;
}

}  // namespace driftless::cli
