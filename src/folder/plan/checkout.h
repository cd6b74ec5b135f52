#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/key.h"

namespace driftless::folder {

/// Which keys belong in a folder, by the node's download policy and scopes.
class Checkout {
 public:
  Checkout() = default;
  /// Takes them as `Node` gives them. Throws `invalid` if `policy` has none of the known forms.
  Checkout(std::string_view policy, const std::vector<std::string>& scopes)
      : selected_(Policy::parse(policy).ranges) {
    for (const std::string& scope : scopes) {
      followed_.add(Scope::parse(scope).range);
    }
    selected_ = selected_ & followed_;
    selects_all_ = selected_ == Ranges{key_space()};
  }

  /// Whether the node has this key's entries. If not, it can tell nothing about the file.
  [[nodiscard]] bool follows(std::string_view key) const {
    return selects_all_ || followed_.contains(position_of(key));
  }
  /// Whether the key's file belongs on the disk.
  [[nodiscard]] bool selects(std::string_view key) const {
    return selects_all_ || selected_.contains(position_of(key));
  }

  friend bool operator==(const Checkout&, const Checkout&) = default;

 private:
  Ranges followed_;
  Ranges selected_;
  bool selects_all_ = false;
};

}  // namespace driftless::folder
