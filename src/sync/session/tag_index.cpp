#include "sync/session/tag_index.h"

#include <algorithm>

#include "base/codec.h"
#include "sync/session/hello.h"

namespace driftless {
namespace {

std::uint64_t tag_number(ByteView tag) { return Decoder(tag, "tag").fixed64(); }

}  // namespace

const Space* TagIndex::find(const Digest& binding, ByteView tag) {
  if (tag.size() != knock_tag_bytes) {
    return nullptr;
  }
  const auto& spaces = table_for(binding).spaces;
  const std::uint64_t number = tag_number(tag);
  const auto found =
      std::ranges::lower_bound(spaces, number, {}, [](const auto& each) { return each.first; });
  return found != spaces.end() && found->first == number ? found->second : nullptr;
}

const TagIndex::Table& TagIndex::table_for(const Digest& binding) {
  if (!tables_.empty() && tables_.front().spaces.size() != store_.spaces().size()) {
    clear();
  }
  if (const auto kept = std::ranges::find(tables_, binding, &Table::binding);
      kept != tables_.end()) {
    return *kept;
  }
  if (tables_.size() == limits::tag_tables) {
    tables_.pop_back();
  }
  Table& table = tables_.emplace_front(Table{binding});
  table.spaces.reserve(store_.spaces().size());
  for (const auto& [id, space] : store_.spaces()) {
    table.spaces.emplace_back(tag_number(knock_tag(id, binding)), space.get());
  }
  std::ranges::sort(table.spaces);
  return table;
}

}  // namespace driftless
