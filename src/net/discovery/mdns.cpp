#include "net/discovery/mdns.h"

#include <arpa/inet.h>
#include <arpa/nameser.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "base/codec.h"
#include "base/limits.h"
#include "base/text/ascii.h"
#include "net/address.h"

namespace driftless::net {
namespace {

constexpr std::string_view service = "_driftless._tcp.local";
constexpr std::string_view id_key = "id=";
constexpr unsigned authoritative_response = 0x8400;
/// In a record's class: it replaces the records of that name and type (RFC 6762, 10.2).
constexpr unsigned cache_flush = 0x8000;
constexpr unsigned lifetime_seconds = 120;

/// A whole id in hex is one letter too long for a label.
std::string label_of(const NodeId& node) { return node.hex().substr(0, 16); }
std::string host_name(const NodeId& node) { return label_of(node) + ".local"; }
std::string instance_name(const NodeId& node) {
  return label_of(node) + "." + std::string(service);
}

// Writing

Bytes short_of(std::size_t value) {
  return {static_cast<char>(value >> 8U), static_cast<char>(value)};
}

/// A string of up to 127 bytes, as labels and TXT records hold them.
Bytes counted(ByteView text) { return Encoder().sized(text).take(); }

Bytes encode_name(std::string_view name) {
  Bytes out;
  while (!name.empty()) {
    const std::string_view label = name.substr(0, name.find('.'));
    out += counted(label);
    name.remove_prefix(std::min(name.size(), label.size() + 1));
  }
  return out + '\0';
}

Bytes packet_header(unsigned flags, std::size_t questions, std::size_t answers) {
  return short_of(0) + short_of(flags) + short_of(questions) + short_of(answers) + Bytes(4, '\0');
}

Bytes response(const Announcement& announcement, unsigned lifetime) {
  Bytes records;
  std::size_t count = 0;
  const auto add = [&](std::string_view name, ns_type type, const Bytes& data) {
    const unsigned flush = type == ns_t_ptr ? 0 : cache_flush;
    records += encode_name(name) + short_of(type) + short_of(ns_c_in | flush) + short_of(0) +
               short_of(lifetime) + short_of(data.size()) + data;
    ++count;
  };
  const std::string instance = instance_name(announcement.node);
  const std::string host = host_name(announcement.node);
  add(service, ns_t_ptr, encode_name(instance));
  add(instance, ns_t_srv, Bytes(4, '\0') + short_of(announcement.port) + encode_name(host));
  add(instance, ns_t_txt, counted(std::string(id_key) + announcement.node.hex()));
  for (const std::string& text : announcement.hosts) {
    Bytes raw(NS_IN6ADDRSZ, '\0');
    if (inet_pton(AF_INET, text.c_str(), raw.data()) == 1) {
      add(host, ns_t_a, raw.substr(0, NS_INADDRSZ));
    } else if (inet_pton(AF_INET6, text.c_str(), raw.data()) == 1) {
      add(host, ns_t_aaaa, raw);
    }
  }
  return packet_header(authoritative_response, 0, count) + records;
}

// Reading

std::optional<NodeId> id_in(ByteView strings) {
  while (!strings.empty()) {
    const ByteView text = strings.substr(1, static_cast<std::uint8_t>(strings.front()));
    strings.remove_prefix(1 + text.size());
    if (text.starts_with(id_key) && text.size() == id_key.size() + (2 * NodeId::size) &&
        text.find_first_not_of("0123456789abcdef", id_key.size()) == ByteView::npos) {
      return NodeId::parse(text.substr(id_key.size()));
    }
  }
  return std::nullopt;
}

/// The records of one packet, by name.
struct Records {
  struct Target {
    std::uint16_t port = 0;
    std::string host;
  };
  std::map<std::string, NodeId> ids;
  std::map<std::string, Target> targets;
  std::map<std::string, std::vector<std::string>> hosts;

  void add(const ns_msg& message, const ns_rr& record) {
    const std::string name = lower_case(record.name);
    const ByteView data(reinterpret_cast<const char*>(record.rdata), record.rdlength);
    std::array<char, NS_MAXDNAME> text{};
    if (record.type == ns_t_txt) {
      if (const auto id = id_in(data)) {
        ids[name] = *id;
      }
    } else if (record.type == ns_t_srv && data.size() > 6) {
      if (ns_name_uncompress(ns_msg_base(message), ns_msg_end(message), record.rdata + 6,
                             text.data(), text.size()) > 0) {
        targets[name] = {static_cast<std::uint16_t>(ns_get16(record.rdata + 4)),
                         lower_case(text.data())};
      }
    } else if ((record.type == ns_t_a && data.size() == NS_INADDRSZ) ||
               (record.type == ns_t_aaaa && data.size() == NS_IN6ADDRSZ)) {
      inet_ntop(record.type == ns_t_a ? AF_INET : AF_INET6, data.data(), text.data(), text.size());
      // Nobody else may point this node at its own loopback.
      const Address address{text.data()};
      if (!address.is_loopback() && !address.is_wildcard() &&
          !address.host.starts_with("::ffff:") && hosts[name].size() < limits::addresses) {
        hosts[name].push_back(address.host);
      }
    }
  }

  std::vector<Announcement> announcements() {
    std::vector<Announcement> found;
    for (const auto& [name, node] : ids) {
      const auto& [port, host] = targets[name];
      if (name == instance_name(node) && port != 0 && !hosts[host].empty()) {
        found.push_back({node, port, hosts[host]});
      }
    }
    return found;
  }
};

template <class Visit>
void each_record(ns_msg& message, ns_sect section, Visit visit) {
  ns_rr record;
  for (int i = 0; i < ns_msg_count(message, section); ++i) {
    if (ns_parserr(&message, section, i, &record) != 0) {
      return;
    }
    visit(record);
  }
}

}  // namespace

std::vector<std::string> Announcement::addresses() const {
  std::vector<std::string> all;
  all.reserve(hosts.size());
  for (const std::string& host : hosts) {
    all.push_back(Address{host, port}.text());
  }
  return all;
}

bool MdnsMessage::asks_about(const NodeId& node) const {
  return std::any_of(questions.begin(), questions.end(), [&](const std::string& name) {
    return name == service || name == instance_name(node) || name == host_name(node);
  });
}

Bytes mdns_query() {
  return packet_header(0, 1, 0) + encode_name(service) + short_of(ns_t_ptr) + short_of(ns_c_in);
}

Bytes mdns_response(const Announcement& announcement) {
  return response(announcement, lifetime_seconds);
}

Bytes mdns_goodbye(const Announcement& announcement) { return response(announcement, 0); }

MdnsMessage parse_mdns(ByteView packet) {
  ns_msg message;
  const auto* bytes = reinterpret_cast<const unsigned char*>(packet.data());
  if (packet.empty() || ns_initparse(bytes, static_cast<int>(packet.size()), &message) != 0) {
    return {};
  }
  MdnsMessage parsed;
  if (ns_msg_getflag(message, ns_f_qr) == 0) {
    each_record(message, ns_s_qd, [&](const ns_rr& question) {
      parsed.questions.push_back(lower_case(question.name));
    });
    return parsed;
  }
  Records records;
  for (const ns_sect section : {ns_s_an, ns_s_ar}) {
    each_record(message, section, [&](const ns_rr& record) {
      if (record.ttl > 0) {
        records.add(message, record);
      }
    });
  }
  parsed.announcements = records.announcements();
  return parsed;
}

}  // namespace driftless::net
