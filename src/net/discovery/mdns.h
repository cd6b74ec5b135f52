// The DNS-SD records of the service `_driftless._tcp.local`, with no I/O. They name a node and
// say nothing of its spaces.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "driftless/ids.h"

namespace driftless::net {

struct Announcement {
  NodeId node;
  std::uint16_t port = 0;
  std::vector<std::string> hosts;  ///< Numeric.

  [[nodiscard]] std::vector<std::string> addresses() const;
  friend bool operator==(const Announcement&, const Announcement&) = default;
};

/// What a packet says that matters here.
struct MdnsMessage {
  std::vector<std::string> questions;  ///< Names, in lower case.
  std::vector<Announcement> announcements;

  [[nodiscard]] bool asks_about(const NodeId& node) const;
};

/// Asks every node to announce itself.
Bytes mdns_query();
Bytes mdns_response(const Announcement& announcement);
/// Withdraws the records from other programs' caches.
Bytes mdns_goodbye(const Announcement& announcement);

/// Never throws. A malformed packet gives an empty message.
MdnsMessage parse_mdns(ByteView packet);

}  // namespace driftless::net
