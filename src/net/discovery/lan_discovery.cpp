#include "net/discovery/lan_discovery.h"

#include <netinet/in.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <set>
#include <system_error>
#include <utility>

#include "base/limits.h"
#include "base/log.h"
#include "platform/system_calls.h"

namespace driftless::net {
namespace {

using namespace std::chrono_literals;

// These are RFC 6762's.
constexpr std::uint16_t mdns_port = 5353;
constexpr int hop_limit = 255;
constexpr std::size_t packet_bytes = 9000;
constexpr Duration least_between_responses = 1s;
/// Queries come a second apart, then ever more seldom, down to one in 68 minutes.
constexpr unsigned last_doubling = 12;

/// Repeats of an announcement within this time are not reported.
constexpr Duration least_between_reports = 10s;

/// Bound to the group's address, the socket gets nothing from beyond the link, and takes no
/// unicast from the system's own responder.
bool subscribe(const AsyncDescriptor& socket, const Endpoint& group, unsigned interface) {
  const group_req membership{.gr_interface = interface, .gr_group = group.storage};
  const bool ipv4 = group.family() == AF_INET;
  if (ipv4) {
    platform::use_multicast_interface(socket.fd(), interface);
    set_option(socket, IPPROTO_IP, IP_MULTICAST_TTL, hop_limit);
  } else {
    set_option(socket, IPPROTO_IPV6, IPV6_MULTICAST_HOPS, hop_limit);
  }
  return set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1) &&
         ::bind(socket.fd(), group.raw(), group.size) == 0 &&
         set_option(socket, ipv4 ? IPPROTO_IP : IPPROTO_IPV6, MCAST_JOIN_GROUP, membership);
}

}  // namespace

void LanDiscovery::Link::send(ByteView packet) const {
  // A lost packet is made up for by the next query.
  ::sendto(socket.fd(), packet.data(), packet.size(), 0, group.raw(), group.size);
}

LanDiscovery::LanDiscovery(Transport& transport, std::uint16_t port)
    : transport_(transport),
      node_(transport.identity().node()),
      port_(port),
      next_query_(transport.loop) {}

LanDiscovery::~LanDiscovery() {
  for (const Link& link : links_) {
    link.send(mdns_goodbye(link.own));
  }
}

void LanDiscovery::use(const std::vector<Interface>& interfaces) {
  links_.clear();
  heard_.clear();
  std::set<std::pair<unsigned, bool>> joined;
  for (const Interface& interface : interfaces) {
    if (interface.multicast && joined.emplace(interface.index, interface.ipv6).second) {
      join(interface, interfaces);
    }
  }
  next_query_.after({}, [this] { ask(0); });
}

void LanDiscovery::join(const Interface& interface, const std::vector<Interface>& all) {
  const auto group = Endpoint::numeric(
      {interface.ipv6 ? fmt::format("ff02::fb%{}", interface.index) : "224.0.0.251", mdns_port});
  const int fd =
      group ? ::socket(group->family(), SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0) : -1;
  std::optional<AsyncDescriptor> socket;
  if (fd < 0 || !subscribe(socket.emplace(transport_.loop, fd), *group, interface.index)) {
    log::info("cannot use mDNS at {}: {}", interface.host, std::generic_category().message(errno));
    return;
  }
  Announcement own{node_, port_};
  for (const Interface& other : all) {
    if (other.index == interface.index && own.hosts.size() < limits::addresses) {
      own.hosts.push_back(other.host);
    }
  }
  Link& link =
      links_.emplace_back(Link{std::move(*socket), *group, std::move(own), Timer(transport_.loop)});
  link.socket.when_readable([this, &link] { receive(link); });
}

void LanDiscovery::ask(unsigned round) {
  // The node hears its own query, and so announces itself too.
  for (const Link& link : links_) {
    link.send(mdns_query());
  }
  next_query_.after(1s * (1U << round), [this, round] { ask(std::min(round + 1, last_doubling)); });
}

void LanDiscovery::receive(Link& link) {
  std::array<char, packet_bytes> packet{};
  const ssize_t size = ::recv(link.socket.fd(), packet.data(), packet.size(), 0);
  link.socket.when_readable([this, &link] { receive(link); });
  if (size <= 0) {
    return;
  }
  const MdnsMessage message = parse_mdns({packet.data(), static_cast<std::size_t>(size)});
  if (message.asks_about(node_)) {
    respond_soon(link);
  }
  for (const Announcement& announcement : message.announcements) {
    if (announcement.node != node_) {
      hear(announcement);
    }
  }
}

void LanDiscovery::respond_soon(Link& link) {
  if (std::exchange(link.responding, true)) {
    return;
  }
  // The random delay keeps all the nodes of a network from answering at once.
  const Instant soon = steady_now() + 20ms + Duration(random_.below(Duration(100ms).count()));
  link.response.at(std::max(soon, link.last_response + least_between_responses), [&link] {
    link.responding = false;
    link.last_response = steady_now();
    link.send(mdns_response(link.own));
  });
}

void LanDiscovery::hear(const Announcement& announcement) {
  const Instant now = steady_now();
  const std::vector<std::string> addresses = announcement.addresses();
  if (const auto known = heard_.find(announcement.node); known == heard_.end()) {
    if (heard_.size() == limits::lan_nodes) {
      heard_.erase(std::min_element(heard_.begin(), heard_.end(), [](const auto& a, const auto& b) {
        return a.second.reported < b.second.reported;
      }));
    }
  } else if (known->second.addresses == addresses &&
             now < known->second.reported + least_between_reports) {
    return;
  }
  heard_[announcement.node] = {addresses, now};
  if (transport_.options.found) {
    transport_.options.found(announcement.node, addresses);
  }
}

std::vector<std::string> LanDiscovery::addresses_of(const NodeId& node) const {
  const auto known = heard_.find(node);
  return known == heard_.end() ? std::vector<std::string>() : known->second.addresses;
}

}  // namespace driftless::net
