#include "folder/plan/scanner.h"

#include "folder/fs/names.h"

namespace driftless::folder {

/// A directory's problem is listed with a slash, apart from any that its own key has.
template <class Work>
void Scanner::guard(const std::string& directory, Work work) {
  work_.check_stop();
  try {
    work();
  } catch (const Error& error) {
    // What lies beyond a mount point is reported key by key.
    if (error.code() != ErrorCode::invalid) {
      work_.report.set_problem({directory + '/', Problem::Kind::failed, error.what()});
      unseen_.insert(directory);
    }
  }
}

void Scanner::scan_disk(const std::string& top) {
  forget_problems(top);
  work_.ignores.forget(top);
  work_.former_rules.forget(top);
  whole_ = top.empty();
  unchanged_.clear();
  guard(top, [&] {
    if (whole_) {
      unvisited_.emplace_back();
    } else if (const auto stat = disk_.look(top)) {
      visit(top, *stat);
    }
  });
  std::unordered_set<std::string> visited;
  while (!unvisited_.empty()) {
    const std::string& directory = *visited.insert(std::move(unvisited_.back())).first;
    unvisited_.pop_back();
    scan_directory(directory);
  }
  work_.watcher->unwatch(
      top, [&](const std::string& key) { return visited.contains(key) || is_reserved(key); });
  for_each_under(work_.records.all(), top, [&](const auto& item) {
    if (!unchanged_.contains(&item.second)) {
      work_.queue.add(item.first);
    }
  });
  if (!whole_) {
    work_.queue.add(top);
  }
}

void Scanner::scan_directory(const std::string& directory) {
  // Watching comes first, so that no change falls between the two.
  guard(directory, [&] { disk_.watch(*work_.watcher, directory); });
  guard(directory, [&] {
    if (!work_.ignores.file_of(disk_, directory).fault.empty()) {
      work_.queue.add(child_of(directory, ignore_name));
    }
    for (const auto& [name, stat] : disk_.list(directory)) {
      visit(child_of(directory, name), stat);
    }
  });
}

void Scanner::visit(const std::string& key, const FileStat& stat) {
  if (is_reserved(base_name(key)) ||
      work_.ignores.outcome(disk_, key, stat.is_directory()) == IgnoreRules::Outcome::ignored) {
    return;
  }
  saw_other_ = saw_other_ || stat.type == FileStat::Type::other;
  const SyncRecord& record = work_.records.of(key);
  // A lent file that was away for a moment, with its directory, may have been given up for lost.
  if (work_.records.is_current(record, stat) && record.dormant != work_.checkout.selects(key) &&
      (whole_ || !record.synced->content.is_large())) {
    unchanged_.insert(&record);
  } else {
    work_.queue.add(key);
    if (record.reread || !record.describes(stat)) {
      // Former rules are dropped after the scan unless they have been found to hold a file.
      work_.former_rules.hold(disk_, key, stat.is_directory());
    }
    if (stat.hard_linked && !whole_) {
      work_.add_hard_links(stat);
    }
  }
  if (stat.is_directory() && is_key(key)) {
    unvisited_.push_back(key);
  }
}

std::vector<std::string> Scanner::scan_names(const std::string& directory) {
  std::vector<std::string> directories;
  const auto differs = [&](const std::string& key, bool is_directory) {
    is_directory ? directories.push_back(key) : work_.queue.add(key);
  };
  guard(directory, [&] {
    std::unordered_set<std::string> listed;
    for (const auto& [name, stat] : disk_.list(directory)) {
      const std::string& key = *listed.insert(child_of(directory, name)).first;
      if (!is_reserved(name) && !work_.records.of(key).describes(stat)) {
        differs(key, stat.is_directory());
      }
    }
    for_each_under(work_.records.all(), directory, [&](const auto& item) {
      if (parent_of(item.first) == directory && !listed.contains(item.first)) {
        differs(item.first, item.second.stat.is_directory());
      }
    });
  });
  return directories;
}

void Scanner::scan_space(const std::string& top) {
  work_.node.list(work_.space, {.prefix = top, .deleted = true}, [&](const EntryInfo& entry) {
    work_.check_stop();
    const bool differs = entry.conflict || (!entry.held && !entry.deleted) ||
                         version_of(entry) != work_.records.of(entry.key).synced;
    if (differs && work_.checkout.selects(entry.key)) {
      work_.queue.add(entry.key);
    }
    return true;
  });
}

void Scanner::forget_problems(const std::string& top) {
  std::erase_if(unseen_, [&](const std::string& key) { return within(key, top); });
  for (const Problem& problem : work_.report.problems_under(top)) {
    if (problem.key.ends_with('/')) {
      work_.report.clear_problem(problem.key);
    } else {
      work_.queue.add(problem.key);
    }
  }
}

}  // namespace driftless::folder
