#include "store/access/access_list.h"

#include <algorithm>
#include <tuple>

namespace driftless {
namespace {

template <class Map, class Key>
const typename Map::mapped_type* find_in(const Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

}  // namespace

void AccessList::add(const RecordId& id, const ControlRecord& record) {
  if (const auto* grant = std::get_if<Grant>(&record.body)) {
    grants_.emplace(id, Issued{*grant, record.signature});
    if (grant->role == Role::node) {
      node_grants_.emplace(id_cast<NodeId>(grant->subject), id);
    }
  } else if (const auto* address = std::get_if<AddressRecord>(&record.body)) {
    addresses_.insert_or_assign(address->node, *address);
  } else if (const auto* revocation = std::get_if<Revocation>(&record.body)) {
    verdicts_.emplace(id, record);
    revocations_.emplace(revocation->grant, id);
  } else {
    verdicts_.emplace(id, record);
    closings_.emplace(std::get<Closing>(record.body).invite, id);
  }
}

const Grant* AccessList::grant(const GrantId& id) const {
  const Issued* issued = find_in(grants_, id);
  return issued != nullptr ? &issued->grant : nullptr;
}

std::vector<GrantId> AccessList::grants_of(const NodeId& node, bool voided) const {
  std::vector<GrantId> found;
  for (auto [each, last] = node_grants_.equal_range(node); each != last; ++each) {
    if (voided_by(each->second).has_value() == voided) {
      found.push_back(each->second);
    }
  }
  std::ranges::sort(found);
  return found;
}

std::vector<GrantId> AccessList::widest_grants_of(const NodeId& node) const {
  std::vector<GrantId> held = grants_of(node);
  std::ranges::sort(held, {}, [&](const GrantId& id) {
    const Grant& each = *grant(id);
    return std::tuple(each.access != Access::write, each.prefix.size(), each.prefix, id);
  });
  std::vector<GrantId> widest;
  for (const GrantId& id : held) {
    if (std::ranges::none_of(widest, [&](const GrantId& stronger) {
          return under_prefix(grant(id)->prefix, grant(stronger)->prefix);
        })) {
      widest.push_back(id);
    }
  }
  return widest;
}

std::vector<ControlRecord> AccessList::chain(const GrantId& id) const {
  std::vector<ControlRecord> records;
  for (std::optional<GrantId> at = id; at; at = grants_.at(*at).grant.parent) {
    const Issued& issued = grants_.at(*at);
    records.push_back({issued.grant, issued.signature});
  }
  std::ranges::reverse(records);
  return records;
}

Rights AccessList::rights_of(const NodeId& node) const {
  Rights rights;
  for (const GrantId& id : grants_of(node)) {
    const Grant& held = *grant(id);
    const Ranges ranges = prefix_ranges(held.prefix);
    rights.member = true;
    rights.readable = rights.readable | ranges;
    if (held.access == Access::write) {
      rights.writable = rights.writable | ranges;
    }
  }
  return rights;
}

std::optional<RecordId> AccessList::voided_by(const GrantId& id) const {
  if (verdicts_.empty()) {
    return std::nullopt;
  }
  for (std::optional<GrantId> at = id; at; at = grant(*at)->parent) {
    if (const auto verdict = directly_voided_by(*at, *grant(*at))) {
      return verdict;
    }
  }
  return std::nullopt;
}

std::optional<RecordId> AccessList::directly_voided_by(const GrantId& id,
                                                       const Grant& grant) const {
  if (const RecordId* revocation = find_in(revocations_, id)) {
    return *revocation;
  }
  if (grant.parent) {
    for (auto [each, last] = closings_.equal_range(*grant.parent); each != last; ++each) {
      const auto& closing = std::get<Closing>(verdicts_.at(each->second).body);
      if (!std::ranges::binary_search(closing.staying, id)) {
        return each->second;
      }
    }
  }
  return std::nullopt;
}

const ControlRecord* AccessList::verdict(const RecordId& id) const {
  return find_in(verdicts_, id);
}

AuthorId AccessList::author_of(const GrantId& writer) const {
  return id_cast<AuthorId>(grants_.at(writer).grant.subject);
}

NodeId AccessList::node_of(const GrantId& writer) const {
  return id_cast<NodeId>(grants_.at(grants_.at(writer).grant.parent.value()).grant.subject);
}

const AddressRecord* AccessList::address_of(const NodeId& node) const {
  return find_in(addresses_, node);
}

}  // namespace driftless
