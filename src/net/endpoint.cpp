#include "net/endpoint.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>

#include <cstring>
#include <memory>

namespace driftless::net {
namespace {

Endpoint copy_of(const sockaddr* address) {
  Endpoint endpoint;
  std::memcpy(endpoint.data(), address,
              address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6));
  return endpoint;
}

Resolved address_info(const Address& address, int flags) {
  const addrinfo hints{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  const std::string port = std::to_string(address.port);
  addrinfo* list = nullptr;
  if (const int code = getaddrinfo(address.host.c_str(), port.c_str(), &hints, &list); code != 0) {
    return {.error = gai_strerror(code)};
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(list, freeaddrinfo);
  Resolved resolved;
  for (const addrinfo* item = list; item != nullptr; item = item->ai_next) {
    resolved.endpoints.push_back(copy_of(item->ai_addr));
  }
  return resolved;
}

}  // namespace

std::optional<Endpoint> numeric_endpoint(const Address& address) {
  const Resolved resolved = address_info(address, AI_NUMERICHOST);
  return resolved.endpoints.empty() ? std::nullopt : std::optional(resolved.endpoints.front());
}

Address address_of(const Endpoint& endpoint) {
  asio::ip::address host = endpoint.address();
  if (host.is_v6() && host.to_v6().is_v4_mapped()) {
    host = make_address_v4(asio::ip::v4_mapped, host.to_v6());
  }
  return {host.to_string(), endpoint.port()};
}

Resolved resolve(const Address& address) { return address_info(address, 0); }

std::vector<Interface> interfaces() {
  ifaddrs* list = nullptr;
  if (getifaddrs(&list) != 0) {
    return {};
  }
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(list, freeifaddrs);
  std::vector<Interface> found;
  for (const int family : {AF_INET, AF_INET6}) {
    for (const ifaddrs* item = list; item != nullptr; item = item->ifa_next) {
      const auto has = [&](unsigned flag) { return (item->ifa_flags & flag) != 0; };
      if (item->ifa_addr == nullptr || item->ifa_addr->sa_family != family || !has(IFF_RUNNING)) {
        continue;
      }
      std::string host = address_of(copy_of(item->ifa_addr)).host;
      if (!host.starts_with("fe80:")) {
        found.push_back({.index = if_nametoindex(item->ifa_name),
                         .host = std::move(host),
                         .ipv6 = family == AF_INET6,
                         .loopback = has(IFF_LOOPBACK),
                         .multicast = has(IFF_MULTICAST)});
      }
    }
  }
  return found;
}

}  // namespace driftless::net
