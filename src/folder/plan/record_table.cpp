#include "folder/plan/record_table.h"

#include <algorithm>
#include <cstring>

namespace driftless::folder {
namespace {

std::uint32_t tag_of(std::uint64_t number) {
  // Fibonacci hashing spreads inode numbers, which come in runs.
  return static_cast<std::uint32_t>(number * 0x9e3779b97f4a7c15U >> 32U);
}

std::uint32_t tag_of(const Digest& hash, bool dormant) {
  std::uint64_t number = 0;
  std::memcpy(&number, hash.data.data(), sizeof number);
  return tag_of(dormant ? ~number : number);
}

std::array<std::uint32_t, 2> tags_of(const SyncRecord& record) {
  return {tag_of(record.stat.inode),
          record.synced ? tag_of(record.synced->content.hash, record.dormant) : 0};
}

std::uint64_t index_item(std::uint64_t tag, std::uint32_t page) { return tag << 32U | page; }

}  // namespace

RecordTable::RecordTable(NoteTable notes, Sizes sizes, const Visit& visit)
    : notes_(std::move(notes)), sizes_(sizes) {
  PageId last = add_page("");
  notes_.read([&](std::string key, Decoder& value) {
    if (pages_[last].size == sizes_.page_records) {
      last = add_page(load(last).rbegin()->first);
      shed();
    }
    const auto item = load(last).emplace(std::move(key), SyncRecord::decode(value)).first;
    ++pages_[last].size;
    index(last, item->second);
    visit(item->first, item->second);
  });
}

RecordTable::PageId RecordTable::add_page(std::string after) {
  if (free_ids_.empty()) {
    free_ids_.push_back(static_cast<PageId>(pages_.size()));
    pages_.emplace_back();
  }
  const PageId id = free_ids_.back();
  free_ids_.pop_back();
  pages_[id] = {.after = std::move(after)};
  by_start_.emplace(pages_[id].after, id);
  return id;
}

RecordTable::Pages::iterator RecordTable::page_of(const std::string& key) {
  return key.empty() ? by_start_.begin() : std::prev(by_start_.lower_bound(key));
}

RecordTable::Records& RecordTable::load(PageId id) {
  Page& page = pages_[id];
  if (page.records) {
    return *page.records;
  }
  Records records;
  notes_.read_page(page.after, page.size, [&](std::string key, Decoder& value) {
    records.emplace_hint(records.end(), std::move(key), SyncRecord::decode(value));
  });
  loaded_.push_back(id);
  return page.records.emplace(std::move(records));
}

const SyncRecord* RecordTable::find(const std::string& key) {
  const Records& records = load(page_of(key)->second);
  const auto found = records.find(key);
  return found == records.end() ? nullptr : &found->second;
}

std::optional<std::string> RecordTable::key_from(const std::string& from) {
  for (auto page = page_of(from); page != by_start_.end(); ++page) {
    const Records& records = load(page->second);
    if (const auto found = records.lower_bound(from); found != records.end()) {
      return found->first;
    }
  }
  return std::nullopt;
}

std::vector<std::string> RecordTable::with_inode(std::uint64_t inode, std::size_t most) {
  return search(tag_of(inode), most,
                [&](const SyncRecord& record) { return record.stat.inode == inode; });
}

std::vector<std::string> RecordTable::with_content(const Digest& hash, bool dormant,
                                                   std::size_t most) {
  return search(tag_of(hash, dormant), most, [&](const SyncRecord& record) {
    return record.synced && record.synced->content.hash == hash && record.dormant == dormant;
  });
}

std::vector<std::string> RecordTable::search(Tag tag, std::size_t most, const Filter& matches) {
  std::vector<std::string> keys;
  const auto& bucket = bucket_of(tag);
  for (auto item = std::ranges::lower_bound(bucket, index_item(tag, 0));
       item != bucket.end() && *item >> 32U == tag && keys.size() < most; ++item) {
    for (const auto& [key, record] : load(static_cast<PageId>(*item))) {
      if (keys.size() < most && record.is_file() && matches(record)) {
        keys.push_back(key);
      }
    }
  }
  return keys;
}

void RecordTable::put(const std::string& key, const SyncRecord* record) {
  const PageId id = page_of(key)->second;
  Records& records = load(id);
  notes_.set(key, record != nullptr ? std::optional(record->encode()) : std::nullopt);
  const auto item = records.try_emplace(key).first;
  const SyncRecord old = item->second;
  if (record != nullptr) {
    item->second = *record;
    index(id, *record);
  } else {
    records.erase(item);
  }
  if (record == nullptr || !record->is_file() || tags_of(*record) != tags_of(old)) {
    unindex(id, old);
  }
  pages_[id].size = records.size();
  pages_[id].unsaved_at = saves_;
  if (records.size() > sizes_.page_records) {
    split(id);
  }
}

/// The records keep their addresses.
void RecordTable::split(PageId id) {
  Records& lower = load(id);
  const auto last = std::next(lower.begin(), static_cast<std::ptrdiff_t>(lower.size() / 2) - 1);
  const PageId upper_id = add_page(last->first);
  Records& upper = load(upper_id);
  while (std::next(last) != lower.end()) {
    upper.insert(upper.end(), lower.extract(std::next(last)));
  }
  for (const auto& [key, record] : upper) {
    unindex(id, record);
    index(upper_id, record);
  }
  pages_[id].size = lower.size();
  pages_[upper_id].size = upper.size();
  pages_[upper_id].unsaved_at = saves_;
}

void RecordTable::index(PageId id, const SyncRecord& record) {
  if (!record.is_file()) {
    return;
  }
  for (const Tag tag : tags_of(record)) {
    auto& bucket = bucket_of(tag);
    const auto place = std::ranges::lower_bound(bucket, index_item(tag, id));
    if (place == bucket.end() || *place != index_item(tag, id)) {
      bucket.insert(place, index_item(tag, id));
    }
  }
}

/// The record has left the page. A tag stays if another record there has it.
void RecordTable::unindex(PageId id, const SyncRecord& record) {
  if (!record.is_file()) {
    return;
  }
  for (const Tag tag : tags_of(record)) {
    const auto has_tag = [&](const Records::value_type& other) {
      return other.second.is_file() && std::ranges::count(tags_of(other.second), tag) > 0;
    };
    if (std::ranges::none_of(load(id), has_tag)) {
      auto& bucket = bucket_of(tag);
      const auto found = std::ranges::equal_range(bucket, index_item(tag, id));
      bucket.erase(found.begin(), found.end());
    }
  }
}

void RecordTable::save() {
  notes_.save();
  ++saves_;
}

void RecordTable::shed() {
  for (; loaded_.size() > sizes_.cached_pages && pages_[loaded_.front()].unsaved_at != saves_;
       loaded_.pop_front()) {
    Page& page = pages_[loaded_.front()];
    page.records.reset();
    if (page.size == 0 && !page.after.empty()) {
      by_start_.erase(page.after);
      free_ids_.push_back(loaded_.front());
    }
  }
}

}  // namespace driftless::folder
