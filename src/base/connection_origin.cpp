#include "base/connection_origin.h"

#include <arpa/inet.h>

#include <array>

namespace driftless {

std::string origin_of(std::string_view address) {
  const std::string_view host = address.substr(0, address.rfind(':'));
  if (host.starts_with('[')) {
    const std::string digits(host.substr(1, host.find_first_of("%]") - 1));
    std::array<char, sizeof(in6_addr)> bytes{};
    if (::inet_pton(AF_INET6, digits.c_str(), bytes.data()) == 1) {
      return {bytes.data(), bytes.size() / 2};
    }
  }
  return std::string(host);
}

}  // namespace driftless
