#include "base/text/ascii.h"
#include "node/local_node.h"
#include "node/spaces/names.h"

namespace driftless {

AuthorInfo LocalNode::create_author(const std::string& name) {
  StoreLock lock(driver_);
  AuthorInfo author = lock.store().authors().add(name, lock.store().environment().random.seed());
  lock.commit();
  return author;
}

std::vector<AuthorInfo> LocalNode::authors() {
  std::vector<AuthorInfo> all = StoreLock(driver_).store().authors().all();
  std::ranges::sort(all, {}, &AuthorInfo::name);
  return all;
}

AuthorInfo LocalNode::find_author(const std::string& text) {
  std::vector<AuthorInfo> all = authors();
  if (is_whole_id(text)) {
    const AuthorId id = AuthorId::parse(lower_case(text));
    const auto own = std::ranges::find(all, id, &AuthorInfo::id);
    return own != all.end() ? *own : AuthorInfo{.id = id};
  }
  return find_named(all, text, "author");
}

std::string LocalNode::export_author(AuthorId author) {
  const Seed seed = StoreLock(driver_).store().authors().key_of(author).seed();
  return ExportedKey{ExportedKey::Kind::author, find_author(author.hex()).name, seed}.text();
}

AuthorInfo LocalNode::import_author(const std::string& exported) {
  const ExportedKey key = ExportedKey::parse(ExportedKey::Kind::author, exported);
  StoreLock lock(driver_);
  Authors& known = lock.store().authors();
  AuthorInfo author = known.add(free_name(known.all(), key.name), key.seed);
  lock.commit();
  return author;
}

void LocalNode::set_default_author(AuthorId author) {
  StoreLock lock(driver_);
  lock.store().authors().set_default(author);
  lock.commit();
}

void LocalNode::remove_author(AuthorId author) {
  StoreLock lock(driver_);
  lock.store().authors().remove(author);
  lock.commit();
}

}  // namespace driftless
