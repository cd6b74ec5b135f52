#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "platform/host.h"
#include "sim/folder/fs/format.h"
#include "sim/folder/fs/listing.h"
#include "sim/folder/fs/volume_watcher.h"
#include "sim/simulator/world.h"

namespace driftless::sim {

/// The blob store's files are on a disk of their own, but can have hard links on a `Volume`.
struct StoreLinks {
  /// Returns the bytes of one of the store's files, or null if it is missing.
  std::function<Data(const std::string& name)> read;
  /// The linked files for which the store still has its own name.
  std::map<std::string, InodePtr> shared;
  std::uint64_t made = 0;
};

/// The file system that has a device's folder. Users change it through the functions here, and the
/// product through a `VolumeTree`. Names and attributes reach the disk in order, as through a
/// journal, and each file's bytes reach it by themselves.
class Volume final : public platform::FileSystem {
 public:
  static constexpr std::string_view mount_point = "/folder";

  /// Where a key leads.
  struct Place {
    InodePtr directory;  ///< Null if a directory above the key is missing.
    std::string name;    ///< As it is stored, or would be.
    InodePtr inode;      ///< Null if the name is free.
  };

  Volume(World& world, const platform::Clock& clock, Format format);

  std::unique_ptr<platform::FileTree> open(const std::string& path) override;
  std::unique_ptr<platform::Watcher> make_watcher(std::function<void()> wake) override;
  /// These come before each of the product's calls, and after each one that changed something.
  std::function<void(const std::string& key, bool changes)> before_call;
  std::function<void()> after_change;

  [[nodiscard]] Format format() const { return format_; }
  [[nodiscard]] std::uint64_t mount_id() const { return mounts_; }
  [[nodiscard]] std::int64_t now_ns() const;
  [[nodiscard]] Listing list() const { return listing_of(*root_, hides_writers); }
  /// With `exact`, directories must be spelled as stored. Throws `invalid` beyond a mount point.
  [[nodiscard]] Place find(std::string_view key, bool exact = false) const;
  /// Null unless the absolute path leads to something on this volume.
  [[nodiscard]] InodePtr at_path(std::string_view path) const;
  [[nodiscard]] static FileStat stat(const Inode& inode);

  /// The place must be free. Returns it with its new inode, which is empty.
  Place make(Place place, FileStat::Type type, FileMode mode);
  void link(const Place& place, const InodePtr& inode);
  void unlink(const Place& place);
  /// Replaces whatever else is at `to`.
  void rename(const Place& from, const Place& to);
  void exchange(const Place& one, const Place& other);
  void set_mode(const Place& place, FileMode mode);
  void set_mtime(const Place& place, std::int64_t mtime_ns);
  /// A place without a directory stands for a write that no watcher hears of.
  void write(const Place& place, Data data, bool keeps_times = false);
  void close(const Place& place);

  /// Makes a hard link to one of the blob store's files. Returns false if it cannot.
  bool link_store_file(const std::string& name, const Place& place);
  [[nodiscard]] StoreLinks& store_links() const { return *store_links_; }

  void sync(Inode& inode);
  void sync_all();
  [[nodiscard]] bool is_synced() const { return journal_.empty() && unsynced_.empty(); }
  void lose_power();

  /// How many more bytes the product may write.
  std::uint64_t room = UINT64_MAX;
  /// How often the product has lengthened a file.
  std::uint64_t appends = 0;
  /// No lease can be taken on its files.
  bool hides_writers = false;
  void lose_events();
  /// Mounts another file system on the directory, or unmounts it.
  void set_covered(const std::string& key, bool covered);
  [[nodiscard]] bool is_mounted() const { return mounted_; }
  void set_mounted(bool mounted);

 private:
  /// Counts the changes of names and attributes.
  [[nodiscard]] std::uint64_t changes() const { return durable_changes_ + journal_.size(); }
  void touch(Inode& inode, std::optional<std::int64_t> mtime_ns = {});
  std::function<void()> set_name(const Place& place, const InodePtr& inode);
  void record(std::initializer_list<InodePtr> changed, std::function<void()> undo);
  void record_attributes(const Place& place);
  void commit(std::uint64_t changes);
  void tear(Inode& inode);
  void renumber();
  void notify(const Place& place, VolumeWatcher::Event event);

  World& world_;
  const platform::Clock& clock_;
  Format format_;
  InodePtr root_ = std::make_shared<Inode>();
  InodePtr under_root_ = std::make_shared<Inode>();  ///< What shows while it is not mounted.
  bool mounted_ = true;
  std::uint64_t mounts_ = 1;
  std::uint64_t last_number_ = 1;
  std::vector<std::uint64_t> free_numbers_;

  std::deque<std::function<void()>> journal_;  ///< Undoes each change that is not yet durable.
  std::uint64_t durable_changes_ = 0;
  std::vector<InodePtr> unsynced_;
  std::unique_ptr<StoreLinks> store_links_ = std::make_unique<StoreLinks>();
  std::vector<VolumeWatcher*> watchers_;
};

}  // namespace driftless::sim
