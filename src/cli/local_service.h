#pragma once

#include <optional>

#include "api/operations/context.h"
#include "config/config.h"

namespace driftless::cli {

/// The node of a command that has found no daemon.
class LocalService final : public api::Service {
 public:
  /// The node is null for a command that only needs the directory.
  LocalService(std::string directory, std::unique_ptr<Node> node)
      : directory_(std::move(directory)), node_(std::move(node)) {}

  Node& node() override { return *node_; }
  Folders& folders() override {
    if (!folders_) {
      folders_.emplace(*node_, FolderOptions{load_config(directory_).trash_keep, false});
    }
    return *folders_;
  }
  std::string directory() override { return directory_; }
  api::Context& context() { return context_; }

 private:
  std::string directory_;
  std::unique_ptr<Node> node_;
  std::optional<Folders> folders_;
  api::Context context_{.service = *this};
};

}  // namespace driftless::cli
