// Keeps a port forwarded by the local router, through UPnP.
#pragma once

#include <optional>
#include <string>

#include "net/address.h"
#include "net/loop.h"

namespace driftless::net {

/// A forwarding that a router has agreed to.
struct Lease {
  std::string control_url;
  std::string service;
  Address outside;
};

class PortMapping {
 public:
  /// `changed` runs when `outside` changes.
  PortMapping(Loop& loop, Address listen, Task changed);
  /// Gives the port back, waiting a second at most.
  ~PortMapping();
  PortMapping(const PortMapping&) = delete;
  PortMapping& operator=(const PortMapping&) = delete;

  /// Asks the router now, as after a move to another network. It renews and retries by itself.
  void refresh();
  [[nodiscard]] std::optional<Address> outside() const;

 private:
  void settle(std::optional<Lease> lease, const std::string& failure);

  Loop& loop_;
  Address listen_;
  Task changed_;
  std::optional<Lease> lease_;
  std::optional<BackgroundCall> request_;
  bool stale_ = false;  ///< `refresh` was called during the request.
  Timer next_request_;
  Duration retry_delay_;
};

}  // namespace driftless::net
