// The daemon's HTTP server, which follows the configuration as it changes, and its token.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "api/http/server.h"
#include "config/config.h"

namespace driftless::cli {

/// The token of the node in `directory`, made on first use or if `renew` is set.
std::string http_token(const std::string& directory, bool renew = false);

/// One thread at a time may call `apply`, and any may call `address`.
class WebService {
 public:
  /// Serves on `address`, unless it is empty, until the setting `http` changes.
  WebService(api::Service& service, std::string directory, const Config& config,
             const std::string& address);

  /// Restarts the server if its address, host names or token have changed. If that fails, it goes
  /// on as it was.
  void apply(const Config& config);
  /// The bound HOST:PORT; empty while HTTP is off.
  [[nodiscard]] std::string address() const;

 private:
  void serve(const std::string& address, const Config& config);
  void restart(std::optional<http::ServerOptions> options);

  api::Service& service_;
  std::string directory_;
  mutable std::mutex mutex_;  ///< It guards `address_`.
  std::string address_;
  std::string configured_;
  std::optional<http::ServerOptions> running_;  ///< With the port that was bound.
  std::unique_ptr<http::Server> server_;
};

}  // namespace driftless::cli
