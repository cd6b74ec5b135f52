#include "sim/folder/fs/volume.h"

#include "base/fail.h"
#include "sim/folder/fs/volume_tree.h"

namespace driftless::sim {
namespace {

using WatchEvent = VolumeWatcher::Event;

/// The kernel's clock for files moves in ticks, which do not fall on round times.
constexpr std::int64_t tick_ns = 4'000'000;
constexpr std::int64_t fat_tick_ns = 2'000'000'000;
/// A power cut does not tear what fits in this.
constexpr std::size_t torn_sector_bytes = 512;

WatchEvent naming_of(const Inode& inode) {
  return inode.is_directory() ? WatchEvent::directory_named : WatchEvent::changed;
}

}  // namespace

Volume::Volume(World& world, const platform::Clock& clock, Format format)
    : world_(world), clock_(clock), format_(format) {
  root_->number = 1;
}

std::unique_ptr<platform::FileTree> Volume::open(const std::string& path) {
  invariant(path == mount_point, "only the folder is opened");
  before_call("", false);
  return std::make_unique<VolumeTree>(*this);
}

std::unique_ptr<platform::Watcher> Volume::make_watcher(std::function<void()> wake) {
  return std::make_unique<VolumeWatcher>(world_, watchers_, std::move(wake));
}

Volume::Place Volume::find(std::string_view key, bool exact) const {
  Place place{.inode = mounted_ ? root_ : under_root_};
  for (std::size_t begin = 0; begin < key.size();) {
    if (!place.inode || !place.inode->is_directory()) {
      return {};
    }
    if (place.inode->is_mount_point) {
      fail(ErrorCode::invalid, "it lies beyond the mount point {}", key.substr(0, begin - 1));
    }
    const std::size_t end = std::min(key.find('/', begin), key.size());
    const std::string_view name = key.substr(begin, end - begin);
    place = {place.inode, std::string(stored_name(format_, name)), nullptr};
    const auto& children = place.directory->children;
    const auto found = format_ == Format::posix
                           ? children.find(place.name)
                           : std::ranges::find_if(children, [&](const auto& child) {
                               return is_same_name(format_, child.first, name);
                             });
    if (found != children.end() && (!exact || end == key.size() || found->first == name)) {
      std::tie(place.name, place.inode) = *found;
    }
    begin = end + 1;
  }
  return place;
}

InodePtr Volume::at_path(std::string_view path) const {
  try {
    return find(path.substr(std::min(path.size(), mount_point.size() + 1))).inode;
  } catch (const Error&) {
    return nullptr;
  }
}

FileStat Volume::stat(const Inode& inode) {
  if (inode.is_mount_point) {
    return {.type = FileStat::Type::other};
  }
  if (inode.is_directory()) {
    return {.mode = inode.mode};
  }
  return {.type = inode.type,
          .executable = inode.is_file() && (inode.mode & 0100U) != 0,
          .inode = inode.number,
          .size = inode.data->bytes.size(),
          .mtime_ns = inode.mtime_ns,
          .ctime_ns = inode.ctime_ns,
          .mode = inode.mode,
          .hard_linked = inode.links > 1};
}

std::int64_t Volume::now_ns() const { return clock_.wall_ns() / tick_ns * tick_ns + 7; }

void Volume::touch(Inode& inode, std::optional<std::int64_t> mtime_ns) {
  inode.mtime_ns = mtime_ns.value_or(inode.mtime_ns);
  inode.ctime_ns = now_ns();
  if (format_ == Format::fat) {
    inode.ctime_ns = inode.mtime_ns -= inode.mtime_ns % fat_tick_ns;
  }
}

Volume::Place Volume::make(Place place, FileStat::Type type, FileMode mode) {
  const auto inode = std::make_shared<Inode>();
  inode->type = type;
  inode->mode = format_ == Format::fat ? 0755 : mode;
  if (free_numbers_.empty() || format_ == Format::fat) {
    inode->number = ++last_number_;
  } else {
    inode->number = free_numbers_.back();
    free_numbers_.pop_back();
  }
  if (!inode->is_directory()) {
    inode->data = inode->durable = data_of("");
  }
  touch(*inode, now_ns());
  link(place, inode);
  place.inode = inode;
  return place;
}

/// Returns what undoes it.
std::function<void()> Volume::set_name(const Place& place, const InodePtr& inode) {
  const auto put = [directory = place.directory, name = place.name](const InodePtr& next) {
    InodePtr old;
    if (const auto child = directory->children.extract(name)) {
      old = child.mapped();
      --old->links;
    }
    if (next) {
      ++next->links;
      directory->children.emplace(name, next);
    }
    return old;
  };
  const InodePtr old = put(inode);
  for (const InodePtr& changed : {old, inode}) {
    if (changed) {
      touch(*changed);
      notify(place, naming_of(*changed));
    }
  }
  return [put, old] { put(old); };
}

void Volume::link(const Place& place, const InodePtr& inode) {
  record({place.directory, inode}, set_name(place, inode));
}

void Volume::unlink(const Place& place) {
  record({place.directory}, set_name(place, nullptr));
  if (place.inode->links == 0 && place.inode->writers == 0) {
    free_numbers_.push_back(place.inode->number);
  }
}

void Volume::rename(const Place& from, const Place& to) {
  const auto first = set_name(from, nullptr);
  const auto second = set_name(to, from.inode);
  record({from.directory, to.directory, from.inode}, [=] {
    second();
    first();
  });
}

void Volume::exchange(const Place& one, const Place& other) {
  const auto first = set_name(one, other.inode);
  const auto second = set_name(other, one.inode);
  record({one.directory, other.directory, one.inode, other.inode}, [=] {
    second();
    first();
  });
}

void Volume::record_attributes(const Place& place) {
  const InodePtr inode = place.inode;
  record({inode}, [inode, old = std::tuple(inode->mode, inode->mtime_ns, inode->ctime_ns)] {
    std::tie(inode->mode, inode->mtime_ns, inode->ctime_ns) = old;
  });
  notify(place, WatchEvent::changed);
}

void Volume::set_mode(const Place& place, FileMode mode) {
  if (format_ != Format::fat && mode != place.inode->mode) {
    record_attributes(place);
    place.inode->mode = mode;
    touch(*place.inode);
  }
}

void Volume::set_mtime(const Place& place, std::int64_t mtime_ns) {
  record_attributes(place);
  touch(*place.inode, mtime_ns);
}

void Volume::write(const Place& place, Data data, bool keeps_times) {
  Inode& inode = *place.inode;
  inode.earlier.emplace_back(stat(inode), inode.data->cid.hash);
  inode.data = std::move(data);
  if (!inode.is_file()) {
    inode.durable = inode.data;  // A symlink's target is in its inode.
  }
  unsynced_.push_back(place.inode);
  if (!keeps_times) {
    touch(inode, now_ns());
  }
  notify(place, WatchEvent::changed);
}

void Volume::close(const Place& place) { notify(place, WatchEvent::closed); }

bool Volume::link_store_file(const std::string& name, const Place& place) {
  const Data data = format_ == Format::fat ? nullptr : store_links_->read(name);
  if (!data) {
    return false;
  }
  const InodePtr inode = make(place, FileStat::Type::file, 0600).inode;
  inode->data = inode->durable = data;
  ++inode->links;
  store_links_->shared[name] = inode;
  ++store_links_->made;
  return true;
}

void Volume::record(std::initializer_list<InodePtr> changed, std::function<void()> undo) {
  journal_.push_back(std::move(undo));
  for (const InodePtr& inode : changed) {
    inode->last_change = changes();
  }
}

void Volume::commit(std::uint64_t changes) {
  for (; durable_changes_ < changes && !journal_.empty(); ++durable_changes_) {
    journal_.pop_front();
  }
}

void Volume::sync(Inode& inode) {
  inode.durable = inode.data;
  commit(inode.last_change);
}

void Volume::sync_all() {
  for (const InodePtr& inode : std::exchange(unsynced_, {})) {
    inode->durable = inode->data;
  }
  commit(changes());
}

void Volume::lose_power() {
  commit(world_.dice.between(durable_changes_, changes()));
  for (; !journal_.empty(); journal_.pop_back()) {
    journal_.back()();
  }
  for (const InodePtr& inode : std::exchange(unsynced_, {})) {
    if (inode->data != inode->durable) {
      tear(*inode);
    }
  }
  for (const auto& [key, item] : list()) {
    item.inode->writers = 0;
  }
  free_numbers_.clear();
  renumber();
}

void Volume::tear(Inode& inode) {
  const std::uint64_t fate = world_.dice.below(3);
  if (fate == 0) {
    inode.data = inode.durable;
  } else if (Bytes bytes = inode.data->bytes; fate == 1) {
    const std::size_t size = bytes.size();
    bytes.resize(size > torn_sector_bytes ? torn_sector_bytes : 0);
    bytes.resize(bytes.empty() ? 0 : size);
    inode.data = data_of(std::move(bytes));
  }
  inode.durable = inode.data;
  inode.torn = fate < 2;
  touch(inode, now_ns());
}

void Volume::renumber() {
  ++mounts_;
  if (format_ == Format::fat) {
    last_number_ = 1 + world_.dice.below(4);
    for (const auto& [key, item] : list()) {
      item.inode->number = ++last_number_;
    }
  }
}

void Volume::lose_events() {
  for (VolumeWatcher* watcher : watchers_) {
    watcher->overflow();
  }
}

void Volume::set_covered(const std::string& key, bool covered) {
  sync_all();  // So no power cut undoes a directory that is a mount point.
  find(key).inode->is_mount_point = covered;
  for (VolumeWatcher* watcher : watchers_) {
    watcher->mount_changed(key);
  }
}

void Volume::set_mounted(bool mounted) {
  sync_all();
  mounted_ = mounted;
  renumber();
  for (VolumeWatcher* watcher : watchers_) {
    watcher->mount_changed("");
  }
}

void Volume::notify(const Place& place, WatchEvent event) {
  for (VolumeWatcher* watcher : watchers_) {
    watcher->note(place.directory, place.name, event);
  }
}

}  // namespace driftless::sim
