#include "blobs/partial_files.h"

#include "base/fail.h"
#include "blobs/checksum.h"
#include "blobs/disk/sparse.h"
#include "blobs/layout.h"

namespace driftless {

PartialFiles::PartialFiles(std::shared_ptr<BlobFiles> files, std::string name, const Root& root)
    : files_(std::move(files)),
      name_(std::move(name)),
      data_buffer_(std::make_shared<BufferFile>(std::min(root.size, limits::packed_blob_bytes))),
      tree_buffer_(std::make_shared<BufferFile>()),
      blob_{.root = root, .data = {data_buffer_}, .tree = {tree_buffer_}} {
  tree_buffer_->write(0, root.header());
  resume();
}

std::string PartialFiles::name_of(std::string_view suffix) const {
  return layout::name(layout::partial, name_, suffix);
}

void PartialFiles::resume() {
  const Extent data{files_->downloads().open(name_of(layout::data))};
  const Extent tree{data.file ? files_->downloads().open(name_of(layout::tree)) : nullptr};
  if (tree.file && tree.read(0, parent_bytes) == blob_.root.header()) {
    blob_.data = data;
    blob_.tree = tree;
    synced_ = read_checkpoint();
    trusts_checkpoint_ = !synced_.empty();
    groups_ = synced_ | blob_.find_intact(synced_);
  } else if (data.file) {
    remove(files_->disk(), name_);
  }
}

Groups PartialFiles::read_checkpoint() const {
  const std::uint64_t start = blob_.root.tree_bytes();
  const std::uint64_t length = std::max(blob_.tree.file->size(), start) - start;
  const Bytes stored = blob_.tree.read(start, std::min(length, limits::checkpoint_record_bytes));
  const std::uint64_t data_bytes = blob_.data.file->size();
  Groups groups;
  for (Decoder in(without_checksum(stored).value_or(""), "checkpoint"); !in.done();) {
    const GroupRange range{in.varint(), in.varint()};
    if (blob_.root.bytes_in({0, range.end}) <= data_bytes) {
      groups.add(range);
    }
  }
  return groups;
}

void PartialFiles::write_checkpoint() {
  Encoder record;
  for (const GroupRange& range : synced_) {
    record.varint(range.begin).varint(range.end);
  }
  blob_.tree.file->truncate(blob_.root.tree_bytes());
  blob_.tree.file->write(blob_.root.tree_bytes(), with_checksum(record.view()));
}

void PartialFiles::move_to_disk() {
  // The tree comes first, so that an older checkpoint never lies beside newer bytes.
  const auto tree = files_->downloads().create(name_of(layout::tree));
  const auto data = files_->downloads().create(name_of(layout::data));
  tree->write(0, tree_buffer_->bytes());
  data->write(0, data_buffer_->bytes());
  blob_.tree = {tree};
  blob_.data = {data};
}

void PartialFiles::write_proof(GroupRange groups, ByteView proof) {
  if (!on_disk() && blob_.root.size > limits::packed_blob_bytes) {
    move_to_disk();
  }
  proofs_.write(*blob_.tree.file, blob_.root.groups(), groups, proof);
}

void PartialFiles::write_groups(GroupRange groups, ByteView data) {
  write_sparse(blob_.data.file, groups.begin * limits::group_bytes, data);
  groups_.add(groups);
  unsynced_bytes_ += data.size();
  if (unsynced_bytes_ >= limits::checkpoint_bytes) {
    save();
  }
}

void PartialFiles::forget(GroupRange groups) {
  groups_.remove(groups);
  synced_.remove(groups);
  proofs_ = {};
  if (on_disk()) {
    write_checkpoint();
    blob_.tree.file->sync();
  }
}

void PartialFiles::sync() {
  try {
    blob_.data.file->sync();
    blob_.tree.file->sync();
  } catch (const Error&) {
    // A second sync would succeed without writing what this one lost.
    groups_ = synced_;
    proofs_ = {};
    throw;
  }
  synced_ = groups_;
  unsynced_bytes_ = 0;
}

void PartialFiles::save() {
  if (groups_ == synced_) {
    return;
  }
  if (!on_disk()) {
    move_to_disk();
  }
  sync();
  files_->disk().sync_folder(layout::partial);
  write_checkpoint();
}

StoredBlob PartialFiles::finish(Packs& packs) {
  if (on_disk()) {
    // The files are about to lose these names, and readers may still need them.
    const auto data = files_->disk().open(name_of(layout::data));
    const auto tree = files_->disk().open(name_of(layout::tree));
    if (!data || !tree) {
      fail(ErrorCode::failed, "the files of the download {} have been removed", name_);
    }
    blob_.data = {data};
    blob_.tree = {tree};
  }
  return blob_.root.size <= limits::packed_blob_bytes ? pack(packs) : seal();
}

StoredBlob PartialFiles::pack(Packs& packs) {
  const Hash hash{.digest = blob_.root.hash};
  if (!on_disk()) {
    return packs.append(hash, data_buffer_->bytes(), tree_buffer_->bytes());
  }
  StoredBlob stored = packs.append(hash, blob_.data.read(0, blob_.root.size),
                                   blob_.tree.read(0, blob_.root.tree_bytes()));
  remove(files_->disk(), name_);
  return stored;
}

StoredBlob PartialFiles::seal() {
  const FileId file = files_->new_id();
  const StoredBlob stored{
      .hash = {.digest = blob_.root.hash},
      .location = {.kind = Location::Kind::whole, .file = file, .size = blob_.root.size},
      .pin = files_->pin(file)};
  blob_.tree.file->truncate(blob_.root.tree_bytes());
  sync();
  files_->seal(name_of(layout::tree), file, layout::tree);
  try {
    files_->seal(name_of(layout::data), file, layout::data);
  } catch (const Error&) {
    files_->disk().rename(layout::name(layout::sealed, file, layout::tree), name_of(layout::tree));
    throw;
  }
  if (!trusts_checkpoint_) {
    files_->note_verified(file);
  }
  return stored;
}

void PartialFiles::discard() {
  groups_ = synced_ = {};
  remove(files_->disk(), name_);
}

std::uint64_t PartialFiles::remove(Disk& disk, const std::string& name) {
  std::uint64_t freed = 0;
  for (const std::string_view suffix : {layout::tree, layout::data}) {
    const std::string file_name = layout::name(layout::partial, name, suffix);
    if (const auto file = disk.open(file_name)) {
      freed += file->size();
      disk.remove(file_name);
    }
  }
  return freed;
}

}  // namespace driftless
