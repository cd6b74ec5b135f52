// The names of the files on a disk. docs/blobs.md describes what is in them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "blobs/blob_store.h"
#include "blobs/disk/disk.h"

namespace driftless::layout {

/// Files come here by a rename, once they are complete and synced, and never change.
constexpr const char* sealed = "sealed";
/// The pack that is being filled.
constexpr const char* open = "open";
/// Unfinished downloads.
constexpr const char* partial = "partial";
/// Streams that are being put. Emptied at each start.
constexpr const char* incoming = "incoming";
/// With S3, the cache: sealed files that are in the bucket too, and blocks of others.
constexpr const char* uploaded = "uploaded";
constexpr const char* fetched = "fetched";

constexpr const char* next_id_record = "state/next-id";
constexpr const char* bucket_folder_record = "state/bucket-folder";

constexpr std::string_view pack = ".pack";
constexpr std::string_view data = ".data";
constexpr std::string_view tree = ".tree";

std::string name(std::string_view folder, std::string_view stem, std::string_view suffix = {});
std::string name(std::string_view folder, FileId file, std::string_view suffix);
/// Returns the number in a name without its folder, if it is one of ours.
std::optional<FileId> file_id(std::string_view name);

/// Replaces one of the records, atomically and durably.
void write_state(Disk& disk, const std::string& record, ByteView bytes);

}  // namespace driftless::layout
