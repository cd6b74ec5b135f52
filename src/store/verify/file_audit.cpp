// Checks the accounts of blob files against the locations that content rows name.
#include <algorithm>
#include <map>

#include "base/fail.h"
#include "store/verify/audit.h"
#include "store/verify/verify.h"

namespace driftless {
namespace {

/// What the content rows say of one file.
struct Named {
  Location::Kind kind = Location::Kind::packed;
  std::uint64_t blobs = 0;
  std::uint64_t bytes = 0;
};

std::map<FileId, Named> audit_locations(Store& store, Audit& audit) {
  std::map<FileId, Named> files;
  ExpectedRows packed(audit, store.tables().packed, "pack index");
  // A space that is being dropped still names some files.
  for (const auto& listed : store.tables().spaces.first(SIZE_MAX)) {
    const auto space = static_cast<SpaceNumber>(key_number(listed.first));
    SpaceTables(store.database(), space).content.scan({}, [&](ByteView key, ByteView bytes) {
      const auto row = decoded<ContentRow>(bytes);
      if (row && row->location) {
        const Location& location = *row->location;
        Named& named = files[location.file];
        named = {location.kind, named.blobs + 1, named.bytes + location.size};
        if (location.kind == Location::Kind::packed) {
          packed.expect(number_key(location.file) + number_key(location.offset) + Bytes(key),
                        number_key(space));
        }
      }
      return true;
    });
  }
  packed.reject_others();
  return files;
}

Bytes cleanup_row(Cleanup cleanup) {
  return Encoder().byte(static_cast<std::uint8_t>(cleanup)).take();
}

/// Bytes that nothing names must be marked for the collector, and named ones never for removal.
std::optional<Bytes> right_cleanup(const Named& named, const FileUse& use,
                                   std::optional<Bytes> stored) {
  if (named.blobs == 0) {
    return stored == cleanup_row(Cleanup::remove) ? stored : cleanup_row(Cleanup::compact);
  }
  switch (named.kind) {
    case Location::Kind::packed:
      // An empty blob that went leaves a mark and no bytes.
      return stored == cleanup_row(Cleanup::compact) || use.total > use.live
                 ? std::optional(cleanup_row(Cleanup::compact))
                 : std::nullopt;
    case Location::Kind::lent:
      return stored == cleanup_row(Cleanup::remove_bytes) ? stored : std::nullopt;
    case Location::Kind::whole: break;
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> verify_files(Store& store, bool repair) {
  Audit audit(repair);
  const NodeTables& tables = store.tables();
  std::map<FileId, Named> files = audit_locations(store, audit);
  tables.files.scan({}, [&](ByteView key, ByteView) {
    files.try_emplace(key_number(key));
    return true;
  });

  ExpectedRows uses(audit, tables.files, "file");
  ExpectedRows cleanup(audit, tables.cleanup, "slack");
  for (const auto& [file, named] : files) {
    if (named.kind != Location::Kind::packed && named.blobs > 1) {
      audit.report(
          fmt::format("file {} is named {} times; this cannot be repaired", file, named.blobs));
    }
    const Bytes key = number_key(file);
    const FileUse stored = decoded<FileUse>(tables.files.get(key)).value_or(FileUse());
    const FileUse use{named.bytes, std::max(stored.total, named.bytes)};
    uses.expect(key, use.encode());
    if (const auto row = right_cleanup(named, use, tables.cleanup.get(key))) {
      cleanup.expect(key, *row);
    }
  }
  cleanup.reject_others();
  audit.apply();
  store.database().commit();
  return audit.problems();
}

}  // namespace driftless
