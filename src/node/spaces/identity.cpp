// Giving a closed node a new identity.
#include <filesystem>

#include "base/fail.h"
#include "blobs/open.h"
#include "driftless/node.h"
#include "store/access/membership.h"

namespace driftless {

NodeId Node::renew_identity(const std::string& directory) {
  std::error_code ignored;
  if (directory.empty() || !std::filesystem::is_directory(directory + "/store", ignored)) {
    fail(ErrorCode::not_found, "there is no node in {}", in_quotes(directory));
  }
  const auto kv = open_rocks(directory + "/store");
  // Grants have no content, so the node's own blobs, which may be in S3, stay closed.
  const auto no_blobs = open_blobs(memory_disk());
  Store store(*kv, *no_blobs);
  return driftless::renew_identity(store);
}

}  // namespace driftless
