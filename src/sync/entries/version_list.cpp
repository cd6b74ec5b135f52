#include "sync/entries/version_list.h"

#include <algorithm>

namespace driftless {

VersionList::VersionList(std::vector<Version> versions) : versions_(std::move(versions)) {
  std::ranges::sort(versions_);
}

std::set<std::uint64_t> VersionList::ids() const {
  std::set<std::uint64_t> ids;
  for (const Version& version : versions_) {
    ids.insert(version.id);
  }
  return ids;
}

std::optional<std::uint64_t> VersionList::later_than(std::uint16_t slot_tag,
                                                     Timestamp timestamp) const {
  const auto tagged = std::ranges::equal_range(versions_, slot_tag, {}, &Version::slot_tag);
  if (tagged.empty() || tagged.back().timestamp <= timestamp) {
    return std::nullopt;
  }
  return tagged.back().id;
}

// Neighbouring keys are often written together, so in order of time most steps take one byte.
void VersionList::encode(Encoder& out) const {
  std::vector<Version> by_time = versions_;
  std::ranges::stable_sort(by_time, {}, &Version::timestamp);
  out.varint(by_time.size());
  Timestamp previous = 0;
  for (const auto& [slot_tag, timestamp, id] : by_time) {
    out.varint(timestamp - std::exchange(previous, timestamp));
    out.byte(static_cast<std::uint8_t>(slot_tag >> 8U)).byte(static_cast<std::uint8_t>(slot_tag));
    out.fixed64(id);
  }
}

VersionList VersionList::decode(Decoder& in) {
  std::vector<Version> versions;
  Timestamp timestamp = 0;
  for (std::size_t left = in.count(); left > 0; --left) {
    timestamp += in.varint();
    const unsigned high = in.byte();
    const auto slot_tag = static_cast<std::uint16_t>((high << 8U) | in.byte());
    versions.push_back({slot_tag, timestamp, in.fixed64()});
  }
  return VersionList(std::move(versions));
}

}  // namespace driftless
