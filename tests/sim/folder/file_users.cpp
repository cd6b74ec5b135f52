#include "sim/folder/file_users.h"

#include "base/files/paths.h"
#include "base/limits.h"
#include "sim/folder/ignore_model.h"

namespace driftless::sim {
namespace {

using Type = FileStat::Type;

/// Has no directory where a user could not get to the key.
Volume::Place reach(Device& device, const std::string& key) {
  try {
    const Volume::Place place = device.volume().find(key);
    const bool blocked = !device.volume().is_mounted() ||
                         refuses(device.options().format, place.name) ||
                         (place.inode && place.inode->is_mount_point);
    return blocked ? Volume::Place() : place;
  } catch (const Error&) {
    return {};
  }
}

/// As `reach`, having made the directories above the key where that can be done.
Volume::Place reach_making_parents(Device& device, const std::string& key) {
  if (const std::string parent = paths::parent_of(key); !parent.empty()) {
    if (const auto place = reach_making_parents(device, parent); place.directory && !place.inode) {
      device.user_step([&] { device.volume().make(place, Type::directory, 0755); });
    }
  }
  return reach(device, key);
}

bool has_mount_point(const Inode& inode) {
  return inode.is_mount_point || std::ranges::any_of(inode.children, [](const auto& child) {
           return has_mount_point(*child.second);
         });
}

/// Events name an open file by where it is now.
Volume::Place place_of(Device& device, const InodePtr& inode, const std::string& opened_as) {
  if (const auto place = reach(device, opened_as); place.inode == inode) {
    return place;
  }
  for (const auto& [key, item] : device.listing()) {
    if (item.inode == inode && !item.covered) {
      return reach(device, key);
    }
  }
  return {.inode = inode};
}

void write_file(Volume& volume, const Volume::Place& place, const Data& data) {
  volume.write(place, data);
  place.inode->written_by_user = true;
  volume.close(place);
}

}  // namespace

std::string FileUsers::any_directory() { return dice_.one_of({"", "", "", "d", "d", "d/e", "p"}); }

std::string FileUsers::any_key() {
  std::string name = dice_.one_of({"a", "a", "b", "b", "c.txt"});
  if (features_.odd_formats && dice_.one_in(3)) {
    name = dice_.one_of({"A", "b.", "x:y", "D/a"});
  } else if (features_.ignore_files && dice_.one_in(3)) {
    name = "k.env";
  } else if (dice_.one_in(15)) {
    name = dice_.one_of({"d", "e"});
  }
  return paths::child_of(any_directory(), name);
}

std::optional<std::string> FileUsers::existing_key(const Device& device) {
  std::vector<std::string> keys;
  for (const auto& [key, item] : device.listing()) {
    if (!is_internal(key) && (item.data || dice_.one_in(2))) {
      keys.push_back(key);
    }
  }
  return keys.empty() ? std::nullopt : std::optional(dice_.among(keys));
}

/// Sizes repeat, so that a file's size seldom tells that it has changed.
Data FileUsers::new_data(const InodePtr& old) {
  constexpr std::uint64_t large = limits::packed_blob_bytes + kib;
  const bool was_large = old && old->data && old->data->bytes.size() > limits::packed_blob_bytes;
  if (features_.large_files && dice_.one_in(was_large ? 2 : 3) && large_files_left_-- > 0) {
    ++setting_.counts["large files"];
    Catalog& catalog = setting_.catalog;
    return std::make_shared<Blob>(!was_large        ? catalog.plain(large)
                                  : dice_.one_in(2) ? catalog.edited(*old->data)
                                                    : catalog.rearranged(*old->data));
  }
  return std::make_shared<Blob>(setting_.catalog.plain(dice_.one_of<std::uint64_t>({40, 700})));
}

Data FileUsers::new_rules() {
  const std::string_view line_end = dice_.one_of({"\n", "\n", "\r\n", "\r"});
  // A long comment keeps the rules out of their entry, so that they can come later than it.
  std::string text = fmt::format("#{:<{}}", dice_.below(UINT64_MAX), dice_.one_of({1, 300}));
  for (std::uint64_t lines = dice_.one_of<std::uint64_t>({0, 1, 1, 2}); lines > 0; --lines) {
    text.append(line_end).append(dice_.among(user_patterns));
  }
  return data_of(dice_.one_in(15) ? text + '\0' : text);
}

void FileUsers::act(Device& device) {
  const auto existing = existing_key(device);
  if (features_.ignore_files && dice_.one_in(5)) {
    edit_rules(device, paths::child_of(dice_.one_in(2) ? "" : any_directory(), rules_name));
  } else if (existing && !dice_.one_in(3)) {
    act_on(device, *existing);
  } else if (const std::string key = any_key(); features_.links && dice_.one_in(6)) {
    link(device, key);
  } else {
    save(device, key, new_data(nullptr));
  }
}

void FileUsers::act_on(Device& device, const std::string& key) {
  const InodePtr inode = reach(device, key).inode;
  const std::uint64_t choice = dice_.below(16);
  // Nobody guesses a conflict copy's name, or makes a file where a grant needs its directory.
  if (!inode && (key == "p" || key.find(".conflict-") != std::string::npos)) {
    return;
  }
  if (is_rules_file(key)) {
    edit_rules(device, key);
  } else if (inode && inode->is_file() && inode->data->bytes.size() > limits::packed_blob_bytes &&
             choice % 2 == 0 && logs_left_-- > 0) {
    keep_appending(device, key);
  } else if (choice < 3) {
    remove(device, key);
  } else if (inode && inode->is_directory()) {
    choice < 10 ? rename(device, key, dice_.one_of({"d", "e", "d/e", "p/d", "D"}))
                : change_attributes(device, key);
  } else if (choice < 5) {
    rename(device, key, any_key());
  } else if (choice == 5 && inode && inode->is_file()) {
    setting_.count(device, "copies", key);
    save(device, any_key(), Data(inode->data));
  } else if (choice == 6 || (choice < 9 && features_.private_files)) {
    change_attributes(device, key);
  } else if (choice < 11 && features_.links && dice_.one_in(2)) {
    dice_.one_in(4) ? save_unheard(device, key) : link(device, key);
  } else if (choice < 12 && features_.open_files) {
    keep_open(device, key);
  } else {
    save(device, key, new_data(inode));
  }
}

void FileUsers::save(Device& device, const std::string& key, const Data& data) {
  const Place place = reach_making_parents(device, key);
  if (!place.directory || (place.inode && place.inode->is_directory())) {
    return;
  }
  setting_.count(device, "saves", key);
  const std::uint64_t way = place.inode && !place.inode->is_file() ? 0 : dice_.below(5);
  if (way < 2) {
    save_in_place(device, key + ".tmp", data);
    rename(device, key + ".tmp", key);
  } else if (way == 2 && place.inode && !is_rules_file(key)) {
    rename(device, key, key + "~");
    save_in_place(device, key, data);
    remove(device, key + "~");
  } else {
    save_in_place(device, key, data);
  }
}

void FileUsers::save_in_place(Device& device, const std::string& key, const Data& data) {
  Volume& volume = device.volume();
  Place place = reach(device, key);
  if (!place.directory || (place.inode && !place.inode->is_file())) {
    return;
  }
  device.user_step([&] {
    if (!place.inode) {
      place =
          volume.make(place, Type::file, features_.private_files && dice_.one_in(3) ? 0600 : 0644);
    }
    write_file(volume, place, data);
    if (dice_.one_in(4) || key.find(rules_name) != std::string::npos) {
      volume.sync_all();
    }
  });
}

/// As through a hard link outside the folder.
void FileUsers::save_unheard(Device& device, const std::string& key) {
  if (const InodePtr inode = reach(device, key).inode; inode && inode->is_file()) {
    setting_.count(device, "saves without an event", key);
    device.has_unheard_change = true;
    device.user_step([&] { write_file(device.volume(), {.inode = inode}, new_data(inode)); });
  }
}

/// A program adds to the end of whatever file has this name, as to a log.
void FileUsers::keep_appending(Device& device, const std::string& key) {
  Duration delay{};
  for (std::uint64_t appends = dice_.between(3, 6); appends > 0; --appends) {
    setting_.timeline.after(delay += dice_.up_to(1s), [this, &device, key] {
      const InodePtr inode = reach(device, key).inode;
      if (!finished_ && inode && inode->is_file()) {
        setting_.count(device, "appends", key);
        save_in_place(device, key, std::make_shared<Blob>(setting_.catalog.appended(*inode->data)));
      }
    });
  }
}

void FileUsers::edit_rules(Device& device, const std::string& key) {
  setting_.count(device, "changes of ignore rules", key);
  const Place place = reach(device, key);
  const std::uint64_t way = place.inode && place.inode->is_file() ? dice_.below(5) : 2;
  if (way == 0) {
    remove(device, key);
  } else if (way == 1) {
    // The file is empty for a moment.
    OpenFile& file = open(device, place, key);
    write(file, data_of(""));
    setting_.timeline.after(dice_.up_to(1s), [this, &file] {
      write(file, new_rules());
      close(file);
    });
  } else {
    save(device, key, new_rules());
  }
  device.volume().sync_all();
}

void FileUsers::rename(Device& device, const std::string& from, const std::string& to) {
  if (!reach(device, from).inode) {
    return;
  }
  Place target = reach_making_parents(device, to);
  const Place source = reach(device, from);
  const auto is_in_source = [&](const std::string& above) {
    return reach(device, above).inode == source.inode;
  };
  if (!target.directory || has_mount_point(*source.inode) ||
      paths::any_ancestor(to, is_in_source)) {
    return;
  }
  if (target.directory == source.directory && target.name == source.name) {
    target.name = stored_name(device.options().format, paths::base_name(to));
  } else if (target.inode && (target.inode == source.inode || target.inode->is_directory() ||
                              source.inode->is_directory())) {
    return;
  }
  setting_.count(device, "renames", from + " to " + to);
  device.user_step([&] { device.volume().rename(source, target); });
}

void FileUsers::remove(Device& device, const std::string& key) {
  const Place place = reach(device, key);
  if (!place.inode || has_mount_point(*place.inode)) {
    return;
  }
  while (!place.inode->children.empty()) {
    remove(device, paths::child_of(key, place.inode->children.begin()->first));
  }
  setting_.count(device, "deletes", key);
  device.user_step([&] { device.volume().unlink(place); });
}

/// Gives a file a second name, or makes a symlink where there is no file.
void FileUsers::link(Device& device, const std::string& key) {
  Volume& volume = device.volume();
  const InodePtr inode = reach(device, key).inode;
  const Place place = reach_making_parents(device, inode ? any_key() : key);
  if (volume.format() == Format::fat || !place.directory || place.inode) {
    return;
  }
  if (!inode) {
    setting_.count(device, "symlinks", key);
    const Data target = data_of(std::to_string(dice_.below(UINT64_MAX)));
    device.user_step([&] { volume.write(volume.make(place, Type::symlink, 0777), target); });
  } else if (inode->is_file()) {
    setting_.count(device, "hard links", key);
    device.user_step([&] { volume.link(place, inode); });
  }
}

void FileUsers::change_attributes(Device& device, const std::string& key) {
  const Place place = reach(device, key);
  if (!place.inode || place.inode->type == Type::symlink) {
    return;
  }
  setting_.count(device, "changes of mode or time", key);
  const bool executable = (place.inode->mode & 0100U) != 0;
  device.user_step([&] {
    if (features_.private_files && !dice_.one_in(4)) {
      const auto mode = dice_.one_of<FileMode>({0600, 0600, 0640, 0644});
      device.volume().set_mode(place, platform::with_exec(mode, executable));
    } else if (place.inode->is_file() && dice_.one_in(2)) {
      device.volume().set_mode(place, platform::with_exec(place.inode->mode, !executable));
    } else if (place.inode->is_file()) {
      device.volume().set_mtime(place, device.volume().now_ns());
    }
  });
}

FileUsers::OpenFile& FileUsers::open(Device& device, const Place& place, const std::string& key) {
  device.user_step([&] { ++place.inode->writers; });
  return open_files_.emplace_back(OpenFile{&device, key, place.inode, device.volume().mount_id()});
}

/// A program writes to the file now and then, perhaps through a memory map, and closes it.
void FileUsers::keep_open(Device& device, const std::string& key) {
  const Place place = reach(device, key);
  if (!place.inode || !place.inode->is_file()) {
    return;
  }
  OpenFile& file = open(device, place, key);
  file.mapped = place.inode->data->bytes.size() >= 40 && dice_.one_in(2);
  setting_.count(device, file.mapped ? "mapped files" : "files held open", key);
  Duration delay{};
  for (std::uint64_t writes = dice_.between(1, 3); writes > 0; --writes) {
    setting_.timeline.after(delay += dice_.up_to(dice_.one_of({10ms, 1000ms, 8000ms})),
                            [this, &file] {
                              const Blob& old = *file.inode->data;
                              write(file, file.mapped && old.bytes.size() >= 40
                                              ? std::make_shared<Blob>(setting_.catalog.edited(old))
                                              : new_data(nullptr));
                            });
  }
  setting_.timeline.after(delay + dice_.up_to(1s), [this, &file] { close(file); });
}

void FileUsers::write(OpenFile& file, Data data) {
  Volume& volume = file.device->volume();
  if (file.closed || file.mount != volume.mount_id()) {
    return;
  }
  file.inode->written_by_user = true;
  file.device->user_step([&] {
    // Only the first write to a mapped page changes the file's times, and none makes an event.
    file.mapped ? volume.write({.inode = file.inode}, std::move(data), file.written)
                : volume.write(place_of(*file.device, file.inode, file.key), std::move(data));
  });
  file.written = true;
}

void FileUsers::close(OpenFile& file) {
  Volume& volume = file.device->volume();
  if (std::exchange(file.closed, true) || file.mount != volume.mount_id()) {
    return;
  }
  file.device->user_step([&] {
    --file.inode->writers;
    volume.close(place_of(*file.device, file.inode, file.key));
    if (is_rules_file(file.key)) {
      volume.sync_all();
    }
  });
}

void FileUsers::close_files(Device& device) {
  for (OpenFile& file : open_files_) {
    if (file.device == &device) {
      close(file);
    }
  }
}

void FileUsers::copy_tree(Device& device, const Listing& listing) {
  const bool keeps_times = !dice_.one_in(4);
  for (const auto& [key, item] : listing) {
    if (is_internal(key) || !item.inode->is_file()) {
      continue;
    }
    if (const Place place = reach_making_parents(device, key); place.directory && !place.inode) {
      device.user_step([&] {
        const Place file = device.volume().make(place, Type::file, item.mode);
        write_file(device.volume(), file, item.data);
        device.volume().set_mtime(file, keeps_times ? item.mtime_ns : file.inode->mtime_ns);
      });
    }
  }
  device.volume().sync_all();
}

void FileUsers::finish(Device& device) {
  finished_ = true;
  close_files(device);
  for (const auto& [key, item] : Listing(device.listing())) {
    if (!is_internal(key) && is_unreadable_rules(key, item)) {
      remove(device, key);
      save_in_place(device, key, data_of(fmt::format("#{}\n*.env", dice_.below(UINT64_MAX))));
    }
  }
}

}  // namespace driftless::sim
