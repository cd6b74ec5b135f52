#include "platform/file_tree.h"

#include <deque>

#include "base/fail.h"
#include "base/files/paths.h"

namespace driftless::platform {

std::string FileTree::path(std::string_view key) const {
  return key.empty() ? path_ : paths::child_of(path_, key);
}

std::optional<std::string> FileTree::read_text(const std::string& key, std::size_t limit) {
  const auto stat = look(key);
  if (!stat || !stat->is_file()) {
    return std::nullopt;
  }
  if (stat->size > limit) {
    fail(ErrorCode::failed, "{} has over {} bytes; shorten it", in_quotes(path(key)), limit);
  }
  std::string text;
  if (!read(key, *stat, [&](std::string_view bytes) { text += bytes; })) {
    fail(ErrorCode::failed, "{} changed while it was read", in_quotes(path(key)));
  }
  return text;
}

void FileTree::make_parents(const std::string& key) {
  const std::string parent = paths::parent_of(key);
  if (!parent.empty() && !look(parent)) {
    make_parents(parent);
    make_directory(parent, all_permissions);
  }
}

void FileTree::remove_tree(const std::string& key) {
  // Each directory comes before those in it.
  std::deque<std::string> directories;
  const auto remove = [&](const std::string& found, const FileStat& stat) {
    stat.is_directory() ? directories.push_back(found) : remove_file(found);
  };
  if (const auto stat = look(key)) {
    remove(key, *stat);
  }
  for (std::size_t next = 0; next < directories.size();) {
    const std::string& directory = directories[next++];
    for (const Child& child : list(directory)) {
      remove(paths::child_of(directory, child.name), child.stat);
    }
  }
  for (; !directories.empty(); directories.pop_back()) {
    remove_directory(directories.back());
  }
}

void FileTree::run_tasks(std::size_t count, const Task& task) {
  for (std::size_t number = 0; number < count; ++number) {
    task(*this, number);
  }
}

FileMode with_exec(FileMode mode, bool executable) {
  constexpr unsigned owner_exec = 0100;
  const unsigned bits = mode;
  if (executable == ((bits & owner_exec) != 0)) {
    return mode;
  }
  return static_cast<FileMode>(executable ? bits | owner_exec | ((bits & 0444U) >> 2U)
                                          : bits & 0666U);
}

}  // namespace driftless::platform
