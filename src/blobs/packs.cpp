#include "blobs/packs.h"

#include "blobs/layout.h"

namespace driftless {

Packs::Packs(std::shared_ptr<BlobFiles> files) : files_(std::move(files)) {
  for (const std::string& name : files_->disk().list(layout::open)) {
    const auto id = layout::file_id(name);
    auto file = id ? files_->disk().open(layout::name(layout::open, *id, layout::pack)) : nullptr;
    if (id && file) {
      seal();  // There are several only if a power cut undid a sealing.
      const std::uint64_t size = file->size();
      open_ = {.id = *id, .file = std::move(file), .size = size, .synced_size = size};
    }
  }
}

StoredBlob Packs::append(const Hash& hash, ByteView bytes, ByteView tree) {
  const std::scoped_lock lock(mutex_);
  OpenPack& pack = pack_to_fill();
  pack.file->write(pack.size, bytes);
  if (!tree.empty()) {
    pack.file->write(pack.size + bytes.size(), tree);
  }
  const Location location{.file = pack.id, .offset = pack.size, .size = bytes.size()};
  pack.size += bytes.size() + tree.size();
  appended_ = true;
  return {hash, location, files_->pin(pack.id)};
}

Packs::OpenPack& Packs::pack_to_fill() {
  if (open_ && !appended_ && open_->file->removed()) {
    open_.reset();
  }
  if (open_ && open_->size >= limits::pack_bytes) {
    seal();
  }
  if (!open_) {
    const FileId id = files_->new_id();
    open_ = {.id = id, .file = files_->disk().create(layout::name(layout::open, id, layout::pack))};
  }
  return *open_;
}

void Packs::flush() {
  const std::scoped_lock lock(mutex_);
  if (open_ && appended_) {
    sync(*open_);
    if (!open_->name_synced) {
      files_->disk().sync_folder(layout::open);
      open_->name_synced = true;
    }
  }
  appended_ = false;
}

void Packs::sync(OpenPack& pack) {
  // After a failed sync Linux takes the pages for clean, and the next would succeed without them.
  for (auto at = pack.synced_size; pack.sync_failed && at < pack.size; at += mib) {
    pack.file->write(at, Extent{pack.file}.read(at, std::min(mib, pack.size - at)));
  }
  pack.sync_failed = true;
  pack.file->sync();
  pack.sync_failed = false;
  pack.synced_size = pack.size;
}

void Packs::seal() {
  if (open_ && !open_->file->removed()) {
    sync(*open_);
    files_->seal(layout::name(layout::open, open_->id, layout::pack), open_->id, layout::pack);
  }
  open_.reset();
}

void Packs::close(FileId file) {
  const std::scoped_lock lock(mutex_);
  if (open_ && open_->id == file) {
    seal();
  }
  // A pack that is about to be emptied must not be the open one again after a power cut.
  files_->flush();
}

bool Packs::is_open(FileId file) {
  const std::scoped_lock lock(mutex_);
  return open_ && open_->id == file;
}

}  // namespace driftless
