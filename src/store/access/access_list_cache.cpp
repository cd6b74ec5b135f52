#include "store/access/access_list_cache.h"

namespace driftless {

AccessList read_access_list(const Index& index) {
  AccessList list;
  index.scan_encoded(control_range(), [&](ByteView, ByteView bytes) {
    const RecordRow row = RecordRow::decode(bytes);
    list.add(row.id, row.record);
    return true;
  });
  return list;
}

std::shared_ptr<const AccessList> AccessListCache::find(SpaceNumber space, const Index& index) {
  const Summary records = index.summary(control_range());
  std::shared_ptr<const Cached>& place = cached_.at(space % places);
  std::unique_lock lock(mutex_);
  std::shared_ptr<const Cached> found = place;
  lock.unlock();
  if (!found || found->space != space || found->records != records) {
    found = std::make_shared<const Cached>(Cached{records, space, read_access_list(index)});
    lock.lock();
    const auto replaced = std::exchange(place, found);
    lock.unlock();
  }
  return {found, &found->list};
}

}  // namespace driftless
