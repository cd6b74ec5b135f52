#include "blobs/packs.h"

#include <utility>

#include "blobs/layout.h"

namespace driftless {

Packs::Packs(std::shared_ptr<BlobFiles> files) : files_(std::move(files)) {
  for (const std::string& name : files_->disk().list(layout::open)) {
    const auto id = layout::file_id(name);
    auto file = id ? files_->disk().open(layout::name(layout::open, *id, layout::pack)) : nullptr;
    if (id && file) {
      seal();  // There are several only if a power cut undid a sealing.
      const std::uint64_t size = file->size();
      set_open(std::make_shared<OpenPack>(
          OpenPack{.id = *id, .file = std::move(file), .size = size, .synced_size = size}));
    }
  }
}

StoredBlob Packs::append(const Hash& hash, ByteView bytes, ByteView tree) {
  std::unique_lock lock(mutex_);
  if (open_ && open_->size >= limits::pack_bytes) {
    lock.unlock();
    seal_if_full();
    lock.lock();
  }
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
  if (!open_ || (!appended_ && open_->file->removed())) {
    const FileId id = files_->new_id();
    set_open(std::make_shared<OpenPack>(OpenPack{
        .id = id, .file = files_->disk().create(layout::name(layout::open, id, layout::pack))}));
  }
  return *open_;
}

void Packs::set_open(std::shared_ptr<OpenPack> pack) {
  open_id_ = pack ? pack->id : 0;
  open_ = std::move(pack);
}

void Packs::seal_if_full() {
  const std::scoped_lock lock(sync_mutex_, mutex_);
  if (open_ && open_->size >= limits::pack_bytes) {
    seal();
  }
}

void Packs::flush() {
  const std::scoped_lock syncing(sync_mutex_);
  std::unique_lock lock(mutex_);
  if (!std::exchange(appended_, false) || !open_) {
    return;
  }
  const auto pack = open_;
  const std::uint64_t size = pack->size;
  lock.unlock();
  try {
    sync(*pack, size);
    if (!pack->name_synced) {
      files_->disk().sync_folder(layout::open);
      pack->name_synced = true;
    }
  } catch (...) {
    lock.lock();
    appended_ = true;
    throw;
  }
}

void Packs::sync(OpenPack& pack, std::uint64_t size) {
  // After a failed sync Linux takes the pages for clean, and the next would succeed without them.
  for (auto at = pack.synced_size; pack.sync_failed && at < size; at += mib) {
    pack.file->write(at, Extent{pack.file}.read(at, std::min(mib, size - at)));
  }
  pack.sync_failed = true;
  pack.file->sync();
  pack.sync_failed = false;
  pack.synced_size = size;
}

void Packs::seal() {
  if (open_ && !open_->file->removed()) {
    sync(*open_, open_->size);
    files_->seal(layout::name(layout::open, open_->id, layout::pack), open_->id, layout::pack);
  }
  set_open(nullptr);
}

void Packs::close(FileId file) {
  if (is_open(file)) {
    const std::scoped_lock lock(sync_mutex_, mutex_);
    if (is_open(file)) {
      seal();
    }
  }
  // A pack that is about to be emptied must not be the open one again after a power cut.
  files_->flush();
}

}  // namespace driftless
