#include "model/control_record.h"

#include <algorithm>

#include "base/fail.h"
#include "base/limits.h"
#include "model/text.h"

namespace driftless {
namespace {

constexpr Domain record_domain("driftless 1 record");

/// What voids a grant sorts before the grant, so that a node catching up hears of it first.
enum class Kind : std::uint8_t { revocation = 0, closing = 1, grant = 2, address = 3 };

Kind kind_of(const ControlRecord::Body& body) {
  constexpr std::array kinds{Kind::grant, Kind::revocation, Kind::closing, Kind::address};
  return kinds.at(body.index());
}

template <class IdType>
void encode_ids(Encoder& out, const std::vector<IdType>& ids) {
  out.varint(ids.size());
  for (const IdType& id : ids) {
    out.id(id);
  }
}

template <class IdType>
std::vector<IdType> decode_ids(Decoder& in, std::size_t limit) {
  std::vector<IdType> ids(in.count(limit));
  for (IdType& id : ids) {
    id = in.id<IdType>();
  }
  return ids;
}

void encode_fields(Encoder& out, const Grant& grant) {
  out.flag(grant.parent.has_value());
  if (grant.parent) {
    out.id(*grant.parent);
  }
  out.byte(static_cast<std::uint8_t>(grant.role)).id(grant.subject);
  out.flag(grant.access == Access::write).sized(grant.prefix);
}

void encode_fields(Encoder& out, const Revocation& revocation) { out.id(revocation.grant); }

void encode_fields(Encoder& out, const Closing& closing) {
  encode_ids(out.id(closing.invite), closing.staying);
}

void encode_fields(Encoder& out, const AddressRecord& record) {
  out.id(record.node).id(record.grant).varint(record.timestamp).sized(record.name);
  encode_addresses(out, record.addresses);
  encode_ids(out, record.relays);
  encode_ranges(out, record.follows);
  encode_ranges(out, record.selects);
}

void encode_body(Encoder& out, const ControlRecord::Body& body) {
  out.byte(static_cast<std::uint8_t>(kind_of(body)));
  std::visit([&](const auto& fields) { encode_fields(out, fields); }, body);
}

Grant decode_grant(Decoder& in) {
  Grant grant{.parent = in.flag() ? std::optional(in.id<GrantId>()) : std::nullopt,
              .role = Role{in.byte()},
              .subject = in.id<PublicKey>(),
              .access = in.flag() ? Access::write : Access::read,
              .prefix = std::string(in.sized())};
  if (grant.role > Role::author) {
    in.refuse("a grant has an unknown role");
  }
  if (!grant.prefix.empty() && key_fault(grant.prefix) != nullptr) {
    in.refuse("a grant's prefix is not a valid key");
  }
  return grant;
}

Closing decode_closing(Decoder& in) {
  Closing closing{in.id<GrantId>(), decode_ids<GrantId>(in, limits::closing_grants)};
  const auto& ids = closing.staying;
  if (std::adjacent_find(ids.begin(), ids.end(), std::greater_equal()) != ids.end()) {
    in.refuse("a closing's grants are out of order");
  }
  return closing;
}

ControlRecord::Body decode_body(Decoder& in) {
  switch (Kind{in.byte()}) {
    case Kind::revocation: return Revocation{in.id<GrantId>()};
    case Kind::closing: return decode_closing(in);
    case Kind::grant: return decode_grant(in);
    case Kind::address:
      return AddressRecord{.node = in.id<NodeId>(),
                           .grant = in.id<GrantId>(),
                           .timestamp = in.varint(),
                           .name = decode_name(in),
                           .addresses = decode_addresses(in),
                           .relays = decode_ids<NodeId>(in, limits::addresses),
                           .follows = decode_ranges(in),
                           .selects = decode_ranges(in)};
  }
  in.refuse("a record is of an unknown kind");
}

}  // namespace

bool Grant::may_issue(const Grant& child) const {
  const bool roles_fit = (role == Role::invite && child.role == Role::node) ||
                         (role == Role::node && child.role != Role::node);
  return roles_fit && child.access <= access && under_prefix(child.prefix, prefix);
}

ControlRecord ControlRecord::sign(const SpaceId& space, Body body, const KeyPair& key) {
  ControlRecord record{.body = std::move(body)};
  record.signature = key.sign(record.id(space).bytes());
  return record;
}

RecordId ControlRecord::id(const SpaceId& space) const {
  Encoder out;
  encode_body(out, body);
  return id_cast<RecordId>(record_domain.hash({space.bytes(), out.view()}));
}

Position ControlRecord::position(const SpaceId& space) const {
  Encoder out(control_range().begin);
  out.byte(static_cast<std::uint8_t>(kind_of(body)));
  const auto* const address = std::get_if<AddressRecord>(&body);
  return (address != nullptr ? out.id(address->node) : out.id(id(space))).take();
}

void ControlRecord::encode(Encoder& out) const {
  encode_body(out, body);
  out.raw(signature.bytes());
}

ControlRecord ControlRecord::decode(Decoder& in) {
  return {decode_body(in), Signature::from_bytes(in.raw(Signature::size))};
}

void encode_addresses(Encoder& out, const std::vector<std::string>& addresses) {
  out.varint(addresses.size());
  for (const std::string& address : addresses) {
    out.sized(address);
  }
}

std::vector<std::string> decode_addresses(Decoder& in) {
  std::vector<std::string> addresses(in.count(limits::addresses));
  for (std::string& address : addresses) {
    address = in.sized();
    if (!is_address_text(address)) {
      in.refuse("an address is empty, too long or not text");
    }
  }
  return addresses;
}

std::string decode_name(Decoder& in) {
  const std::string_view name = in.sized();
  if (name.size() > limits::name_bytes || !is_printable(name)) {
    in.refuse("a name is too long or not text");
  }
  return std::string(name);
}

void check_chain(const SpaceId& space, const std::vector<ControlRecord>& chain) {
  if (chain.empty() || chain.size() > limits::chain_grants) {
    fail(ErrorCode::denied, "a chain must have 1 to {} grants, and this one has {}",
         limits::chain_grants, chain.size());
  }
  const Grant* issuer = nullptr;
  std::optional<GrantId> issuer_id;
  for (const ControlRecord& record : chain) {
    const auto* const grant = std::get_if<Grant>(&record.body);
    if (grant == nullptr || grant->parent != issuer_id) {
      fail(ErrorCode::denied, "a chain of grants does not lead from the owner");
    }
    if (issuer != nullptr ? !issuer->may_issue(*grant) : grant->role == Role::author) {
      fail(ErrorCode::denied, "a grant passes on what its issuer may not");
    }
    const GrantId id = record.id(space);
    const PublicKey signer = issuer != nullptr ? issuer->subject : id_cast<PublicKey>(space);
    if (!verify_signature(signer, id.bytes(), record.signature)) {
      fail(ErrorCode::denied, "a grant is not signed by its issuer");
    }
    issuer = grant;
    issuer_id = id;
  }
}

}  // namespace driftless
