#include "api/control/link.h"

#include "api/control/socket.h"
#include "base/limits.h"

namespace driftless::control {
namespace {

/// A call that a signal has interrupted moves no bytes, and the caller's loop repeats it.
void require_open(const std::error_code& error) {
  if (error && error != asio::error::interrupted) {
    throw LinkClosed();
  }
}

}  // namespace

Link::Link(Socket socket) : socket_(std::make_unique<Socket>(std::move(socket))) {}

Link::~Link() = default;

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

void Link::shut_down() const {
  std::error_code error;
  std::ignore = socket_->stream.shutdown(Unix::socket::shutdown_both, error);
}

void Link::send_all(std::string_view bytes) const {
  for (std::error_code error; !bytes.empty();) {
    bytes.remove_prefix(socket_->stream.write_some(asio::buffer(bytes), error));
    require_open(error);
  }
}

std::size_t Link::receive_some(char* buffer, std::size_t capacity) const {
  std::error_code error;
  const std::size_t received = socket_->stream.read_some(asio::buffer(buffer, capacity), error);
  require_open(error);
  return received;
}

}  // namespace driftless::control
