#include "api/http/guard.h"

#include <arpa/inet.h>
#include <sodium/utils.h>

#include <algorithm>

#include "base/fail.h"
#include "base/text/ascii.h"
#include "base/text/units.h"

namespace driftless::http {
namespace {

std::string without_port(const std::string& authority) {
  const std::size_t colon = authority.rfind(':');
  const bool has_port = colon != std::string::npos && parse_number(authority.substr(colon + 1));
  return has_port ? authority.substr(0, colon) : authority;
}

bool is_ip_address(const std::string& host) {
  in6_addr room{};
  if (host.starts_with('[') && host.ends_with(']')) {
    return ::inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &room) == 1;
  }
  return ::inet_pton(AF_INET, host.c_str(), &room) == 1;
}

}  // namespace

void check_host_and_origin(const Request& request, const ServerOptions& options) {
  const std::string authority = lower_case(request.header("host"));
  const std::string host = without_port(authority);
  const auto is_host = [&](const std::string& name) { return lower_case(name) == host; };
  if (host != "localhost" && !is_ip_address(host) && !is_host(options.host) &&
      std::ranges::none_of(options.hosts, is_host)) {
    throw Refusal(403, ErrorCode::denied,
                  fmt::format("this node does not answer to the host {}; use its IP address, or "
                              "add the name to the setting http-hosts",
                              in_quotes(host)));
  }
  const std::string origin = lower_case(request.header("origin"));
  // A proxy in front may have added TLS.
  if (request.headers.contains("origin") && origin != "http://" + authority &&
      origin != "https://" + authority) {
    throw Refusal(403, ErrorCode::denied,
                  fmt::format("pages from {} may not use this API", in_quotes(origin)));
  }
}

void check_token(const Request& request, const ServerOptions& options) {
  constexpr std::string_view scheme = "bearer ";
  const std::string given = request.header("authorization");
  const std::string& token = options.token;
  if (token.empty() || given.size() != scheme.size() + token.size() ||
      !lower_case(given).starts_with(scheme) ||
      ::sodium_memcmp(&given[scheme.size()], token.data(), token.size()) != 0) {
    throw Refusal(401, ErrorCode::denied,
                  "the token is missing or wrong; send 'Authorization: Bearer TOKEN' with what "
                  "`driftless token` prints");
  }
}

}  // namespace driftless::http
