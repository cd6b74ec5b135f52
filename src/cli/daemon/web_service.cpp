#include "cli/daemon/web_service.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/fail.h"
#include "base/log.h"
#include "config/private_file.h"
#include "net/address.h"

namespace driftless::cli {
namespace {

constexpr std::uint16_t usual_port = 7480;
/// An operator may choose the token, but not one that can be guessed.
constexpr std::size_t shortest_token = 32;

std::string address_of(const std::optional<http::ServerOptions>& options) {
  return options ? Address{.host = options->host, .port = options->port}.text() : "";
}

}  // namespace

std::string http_token(const std::string& directory, bool renew) {
  const std::string path = directory + "/http-token";
  const StdioFile lock = lock_config(directory);
  std::string token = renew ? "" : read_small_file(path).value_or("");
  token.erase(token.find_last_not_of(" \r\n") + 1);
  if (token.empty()) {
    token = std::string(http::own_token_prefix) + Random::from_system().seed().hex();
    write_private_file(path, token + "\n");
  }
  const bool plain = std::ranges::all_of(
      token, [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; });
  if (!plain || token.size() < shortest_token || others_can_read(path)) {
    fail(ErrorCode::failed,
         "{} must hold {} or more letters and digits, for its owner's eyes only; run 'driftless "
         "token --new'",
         in_quotes(path), shortest_token);
  }
  return token;
}

WebService::WebService(api::Service& service, std::string directory, const Config& config,
                       const std::string& address)
    : service_(service), directory_(std::move(directory)), configured_(config.http) {
  serve(address, config);
}

void WebService::apply(const Config& config) {
  serve(config.http == configured_ ? address_of(running_) : config.http, config);
  configured_ = config.http;
}

std::string WebService::address() const {
  const std::scoped_lock lock(mutex_);
  return address_;
}

void WebService::serve(const std::string& address, const Config& config) {
  std::optional<http::ServerOptions> wanted;
  if (!address.empty()) {
    const Address parsed = Address::parse_listen(address, usual_port);
    wanted = {.host = parsed.host,
              .port = parsed.port,
              .token = http_token(directory_),
              .hosts = config.http_hosts};
    if (wanted != running_ && !parsed.is_loopback()) {
      log::warn("HTTP on {} is not encrypted: its token and content cross the network as they are",
                address);
    }
  }
  if (auto before = running_; wanted != before) {
    try {
      restart(wanted);
    } catch (const Error&) {
      if (before && wanted) {
        before->token = wanted->token;  // A token that was replaced must stop working anyway.
      }
      restart(before);
      throw;
    }
  }
}

void WebService::restart(std::optional<http::ServerOptions> options) {
  server_.reset();
  running_.reset();
  if (options) {
    server_ = std::make_unique<http::Server>(service_, *options);
    options->port = server_->port();
    running_ = std::move(options);
  }
  const std::scoped_lock lock(mutex_);
  address_ = address_of(running_);
}

}  // namespace driftless::cli
