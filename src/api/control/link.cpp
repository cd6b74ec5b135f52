#include "api/control/link.h"

#include <sys/socket.h>

#include <cerrno>

#include "base/limits.h"

namespace driftless::control {

void Link::write(std::string_view bytes) {
  if (outgoing_.size() + bytes.size() > limits::command_buffer_bytes) {
    flush();
  }
  if (bytes.size() > limits::command_buffer_bytes) {
    send_all(bytes);
  } else {
    outgoing_ += bytes;
  }
}

void Link::flush() {
  send_all(outgoing_);
  outgoing_.clear();
}

void Link::read(char* buffer, std::size_t size) {
  for (std::size_t filled = 0; filled < size;) {
    const std::size_t wanted = size - filled;
    if (!unread_.empty()) {
      const std::size_t copied = unread_.copy(buffer + filled, wanted);
      unread_.remove_prefix(copied);
      filled += copied;
    } else if (wanted >= limits::command_buffer_bytes) {
      filled += receive_some(buffer + filled, wanted);
    } else {
      incoming_.resize(limits::command_buffer_bytes);
      unread_ = {incoming_.data(), receive_some(incoming_.data(), incoming_.size())};
    }
  }
}

void Link::shut_down() const { ::shutdown(socket_.number(), SHUT_RDWR); }

void Link::send_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const auto sent = ::send(socket_.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(sent));
    } else if (errno != EINTR) {
      throw LinkClosed();
    }
  }
}

std::size_t Link::receive_some(char* buffer, std::size_t capacity) const {
  while (true) {
    const auto received = ::recv(socket_.number(), buffer, capacity, 0);
    if (received > 0) {
      return static_cast<std::size_t>(received);
    }
    if (received == 0 || errno != EINTR) {
      throw LinkClosed();
    }
  }
}

}  // namespace driftless::control
