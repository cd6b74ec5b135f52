#include "folder/apply/handover.h"

#include "base/log.h"
#include "folder/fs/names.h"

namespace driftless::folder {
namespace {

/// Each link in it is named by the hash of its content.
constexpr const char* links_key = ".driftless/links";

std::string link_for(const FileContent& content) { return child_of(links_key, content.hash.hex()); }

bool is_link(const FileTree::Child& child) {
  return child.stat.is_file() && child.name.size() == 2 * Digest::size &&
         child.name.find_first_not_of("0123456789abcdef") == std::string::npos;
}

}  // namespace

Lender::Offer Handover::offer_for(const std::string& key, const FileContent& content) const {
  return {.hash = content.hash,
          .files = {{disk_.path(link_for(content))}, {disk_.path(key)}},
          .keys = {key}};
}

std::optional<std::string> Handover::link(const std::string& key, const Version& version,
                                          const std::string& scratch) {
  // Content that has lain in the store may have been damaged there, and only a copy would show it.
  if (work_.downloads.erase(version.content.hash) == 0 || !disk_.volume_of(key).empty()) {
    return std::nullopt;
  }
  const auto path =
      work_.lender.own_file(offer_for(key, version.content), work_.mode == Mode::receive_only);
  if (!path) {
    return std::nullopt;
  }
  used_ = true;
  std::string link = link_for(version.content);
  disk_.make_parents(link);
  if (!disk_.link(*path, link)) {
    return std::nullopt;
  }
  disk_.set_attributes(link, version.meta());
  disk_.create(scratch, version.meta(), [](const Sink&) {});
  disk_.copy_permissions(scratch, link);
  disk_.remove_file(scratch);
  return link;
}

bool Handover::complete(const std::string& key, const FileContent& content) {
  return work_.lender.hand_over(offer_for(key, content), work_.mode == Mode::receive_only);
}

void Handover::placed(const std::string& key, const FileContent& content, const FileStat& stat) {
  work_.lender.moved(content.hash, {disk_.path(key), stat});
}

void Handover::finish() {
  if (used_) {
    take_back_links(work_.lender, disk_);
  }
}

bool take_back_links(Lender& lender, FileTree& disk) {
  bool all = true;
  for (const FileTree::Child& child : disk.list(links_key)) {
    const std::string link = child_of(links_key, child.name);
    try {
      if (is_link(child)) {
        lender.take_back(Digest::parse(child.name), child.stat.size, disk.open(link, 0));
        disk.restrict(link, owner_permissions);  // It may still be the node's own file.
      }
      disk.remove_tree(link);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::no_space) {
        throw;
      }
      log::warn("keeping {} for now: {}", in_quotes(disk.path(link)), error.what());
      all = false;
    }
  }
  return all;
}

}  // namespace driftless::folder
