#include "folder/apply/permission_setter.h"

#include <algorithm>

#include "folder/apply/conflicts.h"

namespace driftless::folder {
namespace {

/// The mask that keeps a file as private as one with this mode, whether or not it is executable.
FileMode as_private_as(FileMode file) {
  return platform::with_exec(file, true) | owner_permissions;
}

}  // namespace

void PermissionSetter::apply(const std::string& file, const std::string& key,
                             const FileContent& content, bool replaces) {
  if (content.kind != Kind::file || !work_.traits.has_modes) {
    return;
  }
  auto twins = work_.records.with_content(content.hash);
  std::ranges::move(work_.records.dormant_with_content(content.hash), std::back_inserter(twins));
  const auto old_name = is_reserved(file) ? renamed_from(twins, key) : file;
  const auto origin = origin_of_copy(work_, key);
  const auto model = replaces ? key : old_name ? old_name : origin;
  if (model && model != file && try_look(disk_, *model).value_or(FileStat{}).is_file()) {
    disk_.copy_permissions(*model, file);
  }

  FileMode allowed = replaces ? all_permissions : as_private_as(private_mode(key, false));
  for (const auto& source : {old_name, origin}) {
    if (source) {
      allowed &= as_private_as(private_mode(*source, false));
      allowed &= allowed_by_directories(*source, key, source == old_name);
    }
  }
  // If the renamed file has changed here, its permissions may be those of other content.
  if (content.size > 0 && old_name != file && !(old_name && is_unchanged(*old_name))) {
    allowed &= allowed_by_twins(twins, content.hash, key);
  }
  if (allowed != all_permissions) {
    disk_.restrict(file, allowed);
  }
}

bool PermissionSetter::is_unchanged(const std::string& key) const {
  return try_look(disk_, key) == work_.records.of(key).stat;
}

/// A file with the same content whose key a peer has deleted. It prefers one that is unchanged,
/// and then one of the same name.
std::optional<std::string> PermissionSetter::renamed_from(const std::vector<std::string>& twins,
                                                          const std::string& key) const {
  std::optional<std::string> found;
  std::pair<bool, bool> best;
  for (const std::string& twin : twins) {
    const auto heads = work_.local.heads(twin).entries;
    if (heads.empty() || heads.front().hash) {
      continue;
    }
    const std::pair fit(is_unchanged(twin), base_name(twin) == base_name(key));
    if (!found || fit > best) {
      found = twin;
      best = fit;
    }
  }
  return found;
}

/// A copy may be as open as the most open file that has its content. If none has it any more, it is
/// as private as every file that had it.
FileMode PermissionSetter::allowed_by_twins(const std::vector<std::string>& twins,
                                            const Digest& hash, const std::string& key) {
  FileMode by_unchanged = 0;
  FileMode by_changed = all_permissions;
  for (auto twin = twins.begin(); twin != twins.end() && by_unchanged != all_permissions; ++twin) {
    const FileMode as_twin =
        as_private_as(private_mode(*twin, false)) & allowed_by_directories(*twin, key, false);
    if (is_unchanged(*twin)) {
      by_unchanged |= as_twin;
    } else {
      by_changed &= as_twin;
      by_changed &= as_private_as(work_.records.of(*twin).stat.mode);
    }
  }
  return by_unchanged != 0 ? by_unchanged : by_changed & allowed_by_past_files(hash, key);
}

/// Content that comes back is as private as it was, even if its directory has been opened since.
FileMode PermissionSetter::allowed_by_past_files(const Digest& hash, const std::string& key) {
  const auto mode_of_directory = [&](const std::string& above) {
    return private_mode(above, true);
  };
  FileMode allowed = all_permissions;
  for (const auto& past : work_.records.private_files().find(hash, SyncRecords::a_few)) {
    allowed &= as_private_as(past.mode);
    allowed &= allowed_by_directories(past.key, key, !work_.records.of(past.key).synced);
    if ((reachable_at(past.key, mode_of_directory) & ~past.reachable) != 0) {
      allowed &= past.reachable;
    }
  }
  return allowed;
}

/// What the private directories above `source` allow a file at `key`. Where the file was renamed
/// with such a directory, the new directory becomes as private, and the file need not.
FileMode PermissionSetter::allowed_by_directories(const std::string& source, const std::string& key,
                                                  bool renamed) {
  FileMode allowed = all_permissions;
  std::string to = parent_of(key);
  for (std::string from = parent_of(source); !within(key, from);
       from = parent_of(from), to = parent_of(to)) {
    const FileMode mode = private_mode(from, true);
    if (mode == all_permissions) {
      continue;
    }
    if (renamed && work_.new_directories.contains(to) && !within(source, to)) {
      if (private_mode(to, true) == all_permissions &&
          try_look(disk_, from).value_or(FileStat{.type = FileStat::Type::other}).is_directory()) {
        disk_.copy_permissions(from, to);
      }
      if ((private_mode(to, true) & ~mode) != 0) {
        disk_.restrict(to, mode | owner_permissions);
        directory_modes_.erase(to);
      }
    } else {
      allowed &= reachable_through(mode);
    }
  }
  return allowed;
}

/// The mode of what is at the key, or else of what was. It has all permissions unless it is
/// private.
FileMode PermissionSetter::private_mode(const std::string& key, bool is_directory) {
  if (const auto known = directory_modes_.find(key);
      is_directory && known != directory_modes_.end()) {
    return known->second;
  }
  const SyncRecord& record = work_.records.of(key);
  FileMode mode = record.synced && record.stat.is_directory() == is_directory
                      ? record.stat.mode
                      : work_.records.private_files().mode_of(key, is_directory);
  // A key without a record is most often the new file's own, and then there is nothing to look at.
  if (record.synced || is_directory || work_.queue.has(key)) {
    if (const auto stat = try_look(disk_, key); stat && stat->is_directory() == is_directory) {
      mode = work_.traits.is_private(*stat) ? stat->mode : all_permissions;
    }
  }
  if (is_directory) {
    directory_modes_.emplace(key, mode);
  }
  return mode;
}

}  // namespace driftless::folder
