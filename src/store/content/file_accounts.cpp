#include "store/content/file_accounts.h"

namespace driftless {

// An empty blob shares its offset with the next one, so the offset alone is no key.
Bytes FileAccounts::packed_key(const Hash& hash, const Location& location) {
  return number_key(location.file) + number_key(location.offset) + hash.encoded();
}

void FileAccounts::name(SpaceNumber space, const Hash& hash, const Location& location) {
  FileUse use = use_of(location.file);
  use.live += location.size;
  use.total += location.size;
  tables_.files.put(number_key(location.file), use.encode());
  if (location.kind == Location::Kind::packed) {
    tables_.packed.put(packed_key(hash, location), number_key(space));
  }
}

void FileAccounts::release(const Hash& hash, const Location& location) {
  FileUse use = use_of(location.file);
  use.live -= location.size;
  tables_.files.put(number_key(location.file), use.encode());
  const bool packed = location.kind == Location::Kind::packed;
  if (packed) {
    tables_.packed.erase(packed_key(hash, location));
  }
  mark(location.file, packed ? Cleanup::compact : Cleanup::remove);
}

void FileAccounts::mark(FileId file, Cleanup cleanup) {
  tables_.cleanup.put(number_key(file), Encoder().byte(static_cast<std::uint8_t>(cleanup)).take());
  has_removable_ |= cleanup != Cleanup::compact;
}

FileUse FileAccounts::use_of(FileId file) const {
  const auto row = tables_.files.get(number_key(file));
  return row ? FileUse::decode(*row) : FileUse();
}

}  // namespace driftless
