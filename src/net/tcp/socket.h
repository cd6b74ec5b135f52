// Non-blocking TCP. Failures throw `failed`, with a reason that reads well after an address.
#pragma once

#include <optional>
#include <span>

#include "base/bytes.h"
#include "net/endpoint.h"
#include "net/loop.h"

namespace driftless::net {

class Socket : public AsyncDescriptor {
 public:
  /// Starts to connect. The socket is writable once that is settled; a failure shows in the first
  /// `read` or `write`.
  static Socket connect(Loop& loop, const Endpoint& endpoint);
  /// Throws with a whole message, which says what to do.
  static Socket listen(Loop& loop, const Address& address);
  /// Empty if nobody is waiting.
  std::optional<Socket> accept(Loop& loop, Endpoint& from);

  /// What has arrived, in `buffer`; nothing if that would block. The end of the stream throws.
  ByteView read(std::span<char> buffer);
  /// Like `read`, but leaves the bytes to be read again.
  ByteView peek(std::span<char> buffer);
  /// How many bytes the kernel took; zero if that would block.
  std::size_t write(ByteView bytes);
  /// Ends the outgoing stream.
  void finish();

  [[nodiscard]] Address local_address() const;

 private:
  using AsyncDescriptor::AsyncDescriptor;
  ByteView receive(std::span<char> buffer, int flags);
};

template <class Value>
bool set_option(const AsyncDescriptor& socket, int level, int name, const Value& value) {
  return setsockopt(socket.fd(), level, name, &value, sizeof(value)) == 0;
}

}  // namespace driftless::net
