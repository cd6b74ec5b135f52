// libmicrohttpd pushes request bodies and pulls response bodies; the node pulls what it writes and
// pushes what it reads. A pipe between two threads joins them.
#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <string_view>

namespace driftless::http {

/// Hands bytes from one writer to one reader. It has no buffer, so each pushes back on the other.
class Pipe {
 public:
  /// Returns once all the bytes are read, or false if the reader has left.
  bool write(std::string_view bytes);
  /// Ends the stream, with `error` if there is one. Only the first call counts.
  void finish(std::exception_ptr error = nullptr);
  /// Returns once the reader has asked for bytes, or false if it has left without asking.
  bool await_reader();

  /// Returns zero at the end of the stream, and throws the writer's error.
  std::size_t read(char* buffer, std::size_t capacity);
  /// Returns once `read` would not block, and throws the writer's error.
  void await_writer();
  /// The reader wants no more.
  void leave();

 private:
  void await_writer(std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string_view pending_;
  std::exception_ptr error_;
  bool asked_ = false;
  bool finished_ = false;
  bool left_ = false;
};

}  // namespace driftless::http
