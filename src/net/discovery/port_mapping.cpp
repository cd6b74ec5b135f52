#include "net/discovery/port_mapping.h"

#include <miniupnpc/miniupnpc.h>
#include <miniupnpc/upnpcommands.h>
#include <miniupnpc/upnperrors.h>

#include <algorithm>
#include <array>
#include <asio/ip/udp.hpp>
#include <future>
#include <thread>
#include <utility>

#include "base/crypto.h"
#include "base/fail.h"
#include "base/files/descriptor.h"
#include "base/log.h"
#include "net/tcp/socket.h"

namespace driftless::net {
namespace {

using namespace std::chrono_literals;

/// A killed node's port is freed after this long.
constexpr const char* lease_seconds = "3600";
constexpr Duration renewal = 20min;
constexpr Duration first_retry = 5s;
constexpr int discovery_milliseconds = 2000;
constexpr unsigned char discovery_hops = 2;
constexpr int ports_to_try = 4;

// Error codes of UPnP's WANIPConnection service.
constexpr int port_taken = 718;
constexpr int permanent_leases_only = 725;

struct Router {
  std::string control_url;
  std::string service;
  std::string own_host;  ///< This machine, as the router sees it.
};

/// Sends nothing. Without a route, miniupnpc would complain on stderr at every try.
bool has_route_for_discovery() {
  const Endpoint group(asio::ip::make_address("239.255.255.250"), 1900);
  const Descriptor socket(open_socket(asio::ip::udp::v4()));
  return ::connect(socket.number(), group.data(), static_cast<socklen_t>(group.size())) == 0;
}

Router find_router(const Address& listen) {
  if (!has_route_for_discovery()) {
    fail(ErrorCode::not_found, "this machine has no router");
  }
  int ignored = 0;
  const char* from = listen.is_wildcard() ? nullptr : listen.host.c_str();
  const std::unique_ptr<UPNPDev, void (*)(UPNPDev*)> devices(
      upnpDiscover(discovery_milliseconds, from, "", UPNP_LOCAL_PORT_ANY, 0, discovery_hops,
                   &ignored),
      freeUPNPDevlist);
  UPNPUrls urls{};
  IGDdatas data{};
  std::array<char, 64> own{};
  // A router that is itself behind another is of use too, to the nodes between the two.
#if MINIUPNPC_API_VERSION >= 18
  UPNP_GetValidIGD(devices.get(), &urls, &data, own.data(), own.size(), nullptr, 0);
#else
  UPNP_GetValidIGD(devices.get(), &urls, &data, own.data(), own.size());
#endif
  Router router{urls.controlURL != nullptr ? urls.controlURL : "", data.first.servicetype,
                listen.is_wildcard() ? own.data() : listen.host};
  FreeUPNPUrls(&urls);
  if (router.control_url.empty() || router.service.empty()) {
    fail(ErrorCode::not_found, "no router answers UPnP");
  }
  return router;
}

int add_mapping(const Router& router, std::uint16_t inside, std::uint16_t outside) {
  const auto add = [&](const char* seconds) {
    return UPNP_AddPortMapping(router.control_url.c_str(), router.service.c_str(),
                               std::to_string(outside).c_str(), std::to_string(inside).c_str(),
                               router.own_host.c_str(), "driftless", "TCP", nullptr, seconds);
  };
  const int result = add(lease_seconds);
  return result == permanent_leases_only ? add("0") : result;
}

/// Blocks for seconds. It tries `port` on the outside first.
Lease take_lease(const Address& listen, std::uint16_t port) {
  const Router router = find_router(listen);
  std::array<char, 64> host{};
  UPNP_GetExternalIPAddress(router.control_url.c_str(), router.service.c_str(), host.data());
  if (const Address outside{host.data()}; !numeric_endpoint(outside) || outside.is_wildcard()) {
    fail(ErrorCode::failed, "the router has no outside address");
  }
  Random random = Random::from_system();
  int result = add_mapping(router, listen.port, port);
  for (int tried = 1; result == port_taken && tried < ports_to_try; ++tried) {
    port = static_cast<std::uint16_t>(1024 + random.below(65536 - 1024));
    result = add_mapping(router, listen.port, port);
  }
  if (result != UPNPCOMMAND_SUCCESS) {
    const char* name = strupnperror(result);
    fail(ErrorCode::failed, "the router refused ({} {})", result, name != nullptr ? name : "");
  }
  return {router.control_url, router.service, {host.data(), port}};
}

void give_back(const Lease& lease) {
  UPNP_DeletePortMapping(lease.control_url.c_str(), lease.service.c_str(),
                         std::to_string(lease.outside.port).c_str(), "TCP", nullptr);
}

}  // namespace

PortMapping::PortMapping(Loop& loop, Address listen, Task changed)
    : loop_(loop),
      listen_(std::move(listen)),
      changed_(std::move(changed)),
      next_request_(loop),
      retry_delay_(first_retry) {}

PortMapping::~PortMapping() {
  if (lease_) {
    std::packaged_task<void()> task([lease = *lease_] { give_back(lease); });
    const std::future<void> done = task.get_future();
    std::thread(std::move(task)).detach();
    done.wait_for(1s);
  }
}

std::optional<Address> PortMapping::outside() const {
  return lease_ ? std::optional(lease_->outside) : std::nullopt;
}

void PortMapping::refresh() {
  stale_ = request_.has_value();
  if (stale_) {
    return;
  }
  const std::uint16_t port = lease_ ? lease_->outside.port : listen_.port;
  request_.emplace(loop_, [this, listen = listen_, port]() -> Task {
    try {
      return [this, lease = take_lease(listen, port)] { settle(lease, {}); };
    } catch (const Error& error) {
      return [this, failure = std::string(error.what())] { settle(std::nullopt, failure); };
    }
  });
}

void PortMapping::settle(std::optional<Lease> lease, const std::string& failure) {
  request_.reset();
  const std::optional<Address> before = outside();
  lease_ = std::move(lease);
  if (lease_) {
    retry_delay_ = first_retry;
  } else {
    log::debug("cannot map a port: {}", failure);
  }
  const Duration delay =
      lease_ ? renewal : std::exchange(retry_delay_, std::min(4 * retry_delay_, renewal));
  next_request_.after(stale_ ? Duration() : delay, [this] { refresh(); });
  if (outside() != before) {
    changed_();
  }
}

}  // namespace driftless::net
