#include "api/http/pipe.h"

#include <utility>

namespace driftless::http {

bool Pipe::write(std::string_view bytes) {
  std::unique_lock lock(mutex_);
  pending_ = bytes;
  changed_.notify_all();
  changed_.wait(lock, [&] { return pending_.empty() || left_; });
  return std::exchange(pending_, {}).empty();
}

void Pipe::finish(std::exception_ptr error) {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(finished_, true)) {
    error_ = std::move(error);
  }
  changed_.notify_all();
}

bool Pipe::await_reader() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return asked_ || left_; });
  return asked_;
}

std::size_t Pipe::read(char* buffer, std::size_t capacity) {
  std::unique_lock lock(mutex_);
  await_writer(lock);
  const std::size_t size = pending_.copy(buffer, capacity);
  pending_.remove_prefix(size);
  if (pending_.empty()) {
    changed_.notify_all();
  }
  return size;
}

void Pipe::await_writer() {
  std::unique_lock lock(mutex_);
  await_writer(lock);
}

void Pipe::await_writer(std::unique_lock<std::mutex>& lock) {
  if (!std::exchange(asked_, true)) {
    changed_.notify_all();
  }
  changed_.wait(lock, [&] { return !pending_.empty() || finished_; });
  if (error_) {
    std::rethrow_exception(error_);
  }
}

void Pipe::leave() {
  const std::scoped_lock lock(mutex_);
  left_ = true;
  changed_.notify_all();
}

}  // namespace driftless::http
