// Control records: who may do what in a space, and where its members are.
// What is signed always includes the space id, which the encodings leave out.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/clock.h"
#include "base/crypto.h"
#include "driftless/spaces.h"
#include "model/key.h"

namespace driftless {

/// What a grant's subject is. The owner grants to invites and nodes, an invite to nodes, and a
/// node to invites and authors.
enum class Role : std::uint8_t { invite = 0, node = 1, author = 2 };

/// Gives access to a key. The subject of its parent signs it.
struct Grant {
  std::optional<GrantId> parent;  ///< Empty if the owner signed it.
  Role role = Role::node;
  PublicKey subject;
  Access access = Access::read;
  std::string prefix;

  /// Whether the roles fit and `child` passes on the same or less.
  [[nodiscard]] bool may_issue(const Grant& child) const;
  friend bool operator==(const Grant&, const Grant&) = default;
};

/// Voids a grant and all those below it, permanently. The owner signs it.
struct Revocation {
  GrantId grant;

  friend bool operator==(const Revocation&, const Revocation&) = default;
};

/// Voids every direct grant under an invite, except those that it lists. The owner signs it.
struct Closing {
  GrantId invite;
  std::vector<GrantId> staying;  ///< Sorted.

  friend bool operator==(const Closing&, const Closing&) = default;
};

/// Says where a node can be reached. The node signs it, and only its newest one counts.
struct AddressRecord {
  NodeId node;
  GrantId grant;  ///< One of the node's grants, which shows that it is a member.
  Timestamp timestamp = 0;
  std::string name;
  std::vector<std::string> addresses;
  std::vector<NodeId> relays;  ///< Members through which the node can be reached.
  Ranges follows;              ///< Its scopes.
  Ranges selects;              ///< Its policy, within its scopes.

  friend bool operator==(const AddressRecord&, const AddressRecord&) = default;
};

/// The digest of what a record signs. A grant's is its `GrantId`.
using RecordId = GrantId;

struct ControlRecord {
  using Body = std::variant<Grant, Revocation, Closing, AddressRecord>;
  Body body;
  Signature signature;

  /// The signature is over the bytes of `id(space)`.
  static ControlRecord sign(const SpaceId& space, Body body, const KeyPair& key);
  /// Returns a digest of a domain tag, the space and the body.
  [[nodiscard]] RecordId id(const SpaceId& space) const;
  /// Returns its place in the index: 00, the kind, then its id, or for an address record its node.
  /// Kinds sort as revocation, closing, grant, address.
  [[nodiscard]] Position position(const SpaceId& space) const;

  void encode(Encoder& out) const;
  /// Refuses a record that is not canonical or is past a limit. Checks no signature.
  static ControlRecord decode(Decoder& in);

  friend bool operator==(const ControlRecord&, const ControlRecord&) = default;
};

/// These encode and decode a node's addresses, for its record or for a ticket.
void encode_addresses(Encoder& out, const std::vector<std::string>& addresses);
std::vector<std::string> decode_addresses(Decoder& in);
/// Refuses what `check_name` would, except that the name may be empty.
std::string decode_name(Decoder& in);

/// Checks that `chain` is grants that lead from the owner, each allowed and signed by the one
/// before. Throws `denied` if not. It cannot know of revocations.
void check_chain(const SpaceId& space, const std::vector<ControlRecord>& chain);

}  // namespace driftless
