#pragma once

#include <memory>
#include <string>

#include "api/control/link.h"
#include "api/operations/table.h"

namespace driftless::control {

/// Runs operations in a daemon's process. One thread at a time may use it.
class Client {
 public:
  /// Null if no daemon serves `directory`. Throws if one does, but of another version.
  static std::unique_ptr<Client> connect(const std::string& directory);
  Client(std::string directory, std::unique_ptr<Link> link)
      : directory_(std::move(directory)), link_(std::move(link)) {}

  /// Fills in the call's reply, or throws what the operation threw. If the daemon stops, it throws
  /// `cancelled`.
  void run(api::Call& call, const CallOptions& options = {});
  /// The same for a request of a known type.
  template <class Request>
  api::ReplyOf<Request> run(const std::string& space, Request request,
                            const CallOptions& options = {}) {
    const auto call = api::CallOf<Request>::make(space, std::move(request));
    run(*call, options);
    return std::move(call->reply);
  }

 private:
  /// Serves the daemon's requests for the callbacks, and returns the reply that ends the call.
  Reply run_callbacks(const CallOptions& options);

  std::string directory_;
  std::unique_ptr<Link> link_;  ///< It is null after a call was abandoned.
};

}  // namespace driftless::control
