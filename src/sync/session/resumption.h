#pragma once

#include "store/space.h"
#include "wire.pb.h"

namespace driftless {

/// A short greeting for the usual reconnection, in which both sides follow all keys and nothing
/// differs. It takes the place of a plain `Hello`, and of the comparison if the other side agrees.
struct Resumption {
  Bytes fingerprint;  ///< Of all entries and control records.
  Cursor place;       ///< Where the sender's feed ends.
  Cursor cursor;      ///< How far it has read the receiver's feed.

  static Resumption of(const Space& space, const Digest& binding, const Cursor& cursor);
  /// Throws `corrupt`.
  static Resumption decode(ByteView bytes);
  [[nodiscard]] Bytes encode() const;
};

/// Whether a hello says nothing but its cursor.
bool is_plain(const wire::Hello& hello);

Bytes pack_place(const Cursor& place);
/// Throws `corrupt`.
Cursor unpack_place(ByteView bytes);

}  // namespace driftless
