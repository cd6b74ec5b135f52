// A TOML text seen as dotted names with values, and edited without disturbing the rest.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace driftless::config {

struct Assignment {
  std::string name;
  /// This is a string's content, a number's digits, or a list of strings joined by commas. It is
  /// empty for any other type.
  std::optional<std::string> value;
  std::uint32_t line = 0;
};

class Document {
 public:
  /// Throws `failed`, naming `path` and the line, unless `text` is TOML.
  Document(std::string text, std::string path);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] std::vector<Assignment> assignments() const;
  /// Returns this document with `name`, which is "KEY" or "TABLE.KEY", set or removed.
  [[nodiscard]] Document with(const std::string& name,
                              const std::optional<std::string>& value) const;

 private:
  std::string text_;
  std::string path_;
};

}  // namespace driftless::config
