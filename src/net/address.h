// Addresses as people type them and as tickets and records carry them: HOST:PORT.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace driftless {

struct Address {
  std::string host;  ///< An IPv4 address, an IPv6 address without its brackets, or a DNS name.
  std::uint16_t port = 0;

  /// Parses an address to dial. Throws `invalid`, saying what is wrong.
  static Address parse(std::string_view text);
  /// Parses an address to listen on. The port may be 0, a bare HOST gets `usual_port`, and a bare
  /// :PORT means every interface.
  static Address parse_listen(std::string_view text, std::uint16_t usual_port = 0);

  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool is_loopback() const;
  /// Whether the host stands for every interface.
  [[nodiscard]] bool is_wildcard() const;

  friend bool operator==(const Address&, const Address&) = default;
};

/// Returns where others can dial a listener that is bound to `listen`: that address itself or, if
/// it is a wildcard, those of this machine's running interfaces (loopback only if there is no
/// other). IPv4 comes first, and there are at most `limits::addresses`.
std::vector<std::string> reachable_addresses(const Address& listen);

}  // namespace driftless
