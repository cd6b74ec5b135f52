#include "folder/apply/conflicts.h"

#include <algorithm>

#include "base/limits.h"
#include "folder/apply/lending_batch.h"

namespace driftless::folder {
namespace {

/// Only content that is safe in the store is given a second key. One whose last copy is a file
/// about to change would leave every peer wanting it for ever.
bool secure(Workspace& work, FileTree& disk, const KeySnapshot& state, const Head& head) {
  const FileContent& content = head.version->content;
  const auto& local = state.facts.local;
  if (!head.held && local && local->content == content) {
    LendingBatch lending(work, disk);
    lending.offer(content, state.key, state.stat.value_or(FileStat{}));
    lending.flush();
  } else if (!head.held && !head.wanted && content.is_large()) {
    // Its lent files may have changed, and then it is wanted again. Otherwise it was evicted.
    LendingBatch lending(work, disk);
    lending.review(content.hash);
    const std::uint64_t losses = work.report.losses;
    if (lending.flush().empty()) {
      return head.own && work.report.losses == losses;
    }
  } else if (!head.held) {
    return head.own && !head.wanted;  // It was evicted, so a peer has it.
  }
  const bool safe = !content.is_large() || reclaim(work.node, work.space, content);
  work.local.drop_snapshot();
  work.report.losses += safe ? 0 : 1;
  return safe;
}

void write_copy(Workspace& work, const std::string& key, const Head& head) {
  const Version& version = *head.version;
  Change change{.key = conflict_key(key, version),
                .kind = Change::Kind::cid,
                .data = version.content.cid(),
                .size = version.content.size,
                .meta = version.meta(),
                .if_heads = std::vector<EntryId>{}};
  if (version.content.size <= limits::inline_bytes) {
    change.kind = Change::Kind::value;
    change.data = work.node.get(work.space, key, {.entry = head.id, .local = true});
  }
  try {
    work.local.write({std::move(change)}, work.stop);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::condition) {  // A peer's copy came first.
      throw;
    }
  }
  work.queue.add(conflict_key(key, version));
}

bool is_copied(const Workspace& work, const KeySnapshot& state, const Head& head) {
  const auto& heads = state.facts.heads;
  return std::any_of(
             heads.begin(), heads.end(),
             [&](const Head& other) { return other.copied && other.has(head.version->content); }) ||
         !work.node.heads(work.space, conflict_key(state.key, *head.version)).empty();
}

}  // namespace

bool keep_losers(Workspace& work, FileTree& disk, KeySnapshot& state, Action action) {
  Facts& facts = state.facts;
  const auto target = facts.target();
  const bool writing = action == Action::send || action == Action::send_delete;
  for (Head& head : facts.heads) {
    if (!head.version || head.version->is_directory() || (writing && facts.supersedes(head))) {
      continue;
    }
    const bool at_stake = writing && head.own;
    if (!at_stake && target && head.has(target->content)) {
      continue;
    }
    head.copied = is_copied(work, state, head);
    if (head.copied || !(at_stake || facts.receives())) {
      continue;
    }
    if (facts.has_children && work.queue.age(state.key) < limits::clash_grace) {
      work.queue.put_off(state.key, limits::delete_rest, "a directory has its name");
      return false;
    }
    if (!facts.sends()) {
      work.queue.report(state.key, Problem::Kind::skipped,
                        "it has another version, for which a folder that sends nothing cannot "
                        "make a conflict copy; see `driftless ls --heads`");
    } else if (secure(work, disk, state, head) || at_stake) {
      write_copy(work, state.key, head);
      head.copied = true;
    } else if (facts.local && head.has(facts.local->content)) {
      work.queue.put_off(state.key, limits::file_rest, "its conflict copy cannot be made");
      return false;
    } else {
      work.queue.await(state.key);
    }
  }
  return true;
}

std::optional<std::string> origin_of_copy(const Workspace& work, const std::string& key) {
  auto origin = conflict_origin(key);
  if (origin && !origin->is_certain) {
    work.node.list(work.space, {.heads = true, .conflicts = true}, [&](const EntryInfo& entry) {
      const auto version = version_of(entry);
      const bool found = version && conflict_key(entry.key, *version) == key;
      origin->key = found ? entry.key : origin->key;
      return !found;
    });
  }
  return origin ? std::optional(origin->key) : std::nullopt;
}

}  // namespace driftless::folder
