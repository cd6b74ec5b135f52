// Secrets as text that survives mail and chat: a label, then base32 with a checksum. Parsing
// ignores case and white space, and throws `invalid`, naming the cause but never the text.
#pragma once

#include <string>
#include <vector>

#include "model/control_record.h"
#include "model/text.h"

namespace driftless {

struct Ticket {
  SpaceId space;
  std::string name;  ///< The issuer's name for the space.
  Seed invite_key;
  std::vector<ControlRecord> chain;  ///< From the owner to the invite.
  NodeId issuer;
  std::vector<std::string> addresses;  ///< The issuer's.

  [[nodiscard]] std::string text() const;
  /// Also checks the chain, and that it ends at the invite key.
  static Ticket parse(std::string_view text);
};

/// An author's or an owner's key, for carrying to another node.
struct ExportedKey {
  enum class Kind : std::uint8_t { author, owner };
  Kind kind = Kind::author;
  std::string name;
  Seed seed;

  [[nodiscard]] std::string text() const;
  static ExportedKey parse(Kind expected, std::string_view text);
};

}  // namespace driftless
