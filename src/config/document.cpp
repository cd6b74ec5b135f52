#include "config/document.h"

#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "base/fail.h"
#include "base/limits.h"
#include "base/text/text_encoding.h"

namespace driftless::config {
namespace {

std::size_t start_of_line(std::string_view text, std::uint32_t line) {
  std::size_t at = text.size() - text_in(text).value_or(text).size();
  for (; line > 1 && at < text.size(); --line) {
    at = std::min(text.find('\n', at), text.size() - 1) + 1;
  }
  return at;
}

/// Columns count code points.
std::size_t offset_of(std::string_view text, toml::source_position position) {
  std::size_t at = start_of_line(text, position.line);
  for (auto column = position.column; column > 1 && at < text.size(); --column) {
    ++at;
    while (at < text.size() && (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80U) {
      ++at;
    }
  }
  return at;
}

std::string_view advice(std::string_view text, const toml::parse_error& error) {
  if (error.description().find("utf-8") != std::string_view::npos) {
    return "save the file as UTF-8";
  }
  if (text.substr(offset_of(text, error.source().begin)).starts_with("\u00A0")) {
    return "that is a no-break space; type a plain one";
  }
  return R"(a setting looks like quota = "10GB", with straight quotes)";
}

/// Finds the end of the string at `at`. TOML opens a string with one or three of either quote.
std::size_t end_of_string(std::string_view text, std::size_t at) {
  const char quote = text[at];
  const std::string three(3, quote);
  const std::string closing = text.substr(at).starts_with(three) ? three : std::string(1, quote);
  for (at += closing.size(); at < text.size(); at += quote == '"' && text[at] == '\\' ? 2U : 1U) {
    if (text.substr(at).starts_with(closing)) {
      // The last characters of a string in three quotes may be quotes too.
      return closing == three ? text.find_first_not_of(quote, at) : at + 1;
    }
  }
  return text.size();
}

void check_nesting(std::string_view text, const std::string& path) {
  std::size_t levels = 0;
  for (std::size_t at = 0; (at = text.find_first_of("#\"'.[{", at)) != std::string_view::npos;) {
    if (text[at] == '#') {
      at = text.find('\n', at);
    } else if (text[at] == '"' || text[at] == '\'') {
      at = end_of_string(text, at);
    } else if (++levels <= limits::config_nesting) {
      ++at;
    } else {
      fail(ErrorCode::failed,
           "{}, line {}: it is nested too deeply; a file may have at most {} dots and opening "
           "brackets outside quotes and comments",
           in_quotes(path), 1 + std::ranges::count(text.substr(0, at), '\n'),
           limits::config_nesting);
    }
  }
}

toml::table parse(const std::string& text, const std::string& path) {
  if (!text_in(text)) {
    fail(ErrorCode::failed, "{} is UTF-16 or UTF-32; save it as UTF-8", in_quotes(path));
  }
  if (text.find('\r') != std::string::npos && text.find('\n') == std::string::npos) {
    fail(ErrorCode::failed, "{} ends its lines with CR alone; use LF or CRLF", in_quotes(path));
  }
  check_nesting(text, path);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    const std::string_view why = error.description();
    // The parser may quote what it read, which may be a secret.
    fail(ErrorCode::failed, "{}, line {}, column {}: {}; {}", in_quotes(path),
         error.source().begin.line, error.source().begin.column,
         why.substr(0, std::min(why.find(", saw"), why.find(" from '"))), advice(text, error));
  }
}

std::optional<std::string> text_of(const toml::node& node) {
  if (const auto* number = node.as_integer()) {
    return std::to_string(number->get());
  }
  const auto* list = node.as_array();
  if (list == nullptr) {
    return node.value_exact<std::string>();
  }
  std::string joined;
  for (const auto& item : *list) {
    if (!item.is_string()) {
      return std::nullopt;
    }
    joined += (joined.empty() ? "" : ",") + item.as_string()->get();
  }
  return joined;
}

std::string toml_string(const std::string& value) {
  std::ostringstream out;
  out << toml::toml_formatter(toml::value<std::string>(value),
                              toml::format_flags::allow_unicode_strings);
  return out.str();
}

/// Returns the line after `table`'s last value, or `otherwise` if it has none.
std::uint32_t line_after_values(const toml::table& table, std::uint32_t otherwise) {
  for (const auto& [key, node] : table) {
    if (!node.is_table()) {
      otherwise = std::max(otherwise, node.source().end.line + 1);
    }
  }
  return otherwise;
}

std::string with_line(std::string text, std::uint32_t line, const std::string& content) {
  const std::string newline = text.find("\r\n") == std::string::npos ? "\n" : "\r\n";
  if (text_in(text) != "" && !text.ends_with('\n')) {
    text += newline;
  }
  return text.insert(start_of_line(text, line), content + newline);
}

std::string with_new_setting(const std::string& text, const toml::table& root,
                             const std::string& name, const std::string& value) {
  const std::size_t dot = name.find('.');
  const std::string line = name.substr(dot + 1) + " = " + toml_string(value);
  if (dot == std::string::npos) {
    return with_line(text, line_after_values(root, 1), line);
  }
  const std::string table_name = name.substr(0, dot);
  const auto* table = root[table_name].as_table();
  if (table == nullptr) {
    return with_line(with_line(text, UINT32_MAX, "[" + table_name + "]"), UINT32_MAX, line);
  }
  const bool has_header = text[offset_of(text, table->source().begin)] == '[';
  return with_line(text, line_after_values(*table, table->source().begin.line + 1),
                   has_header ? line : table_name + "." + line);
}

}  // namespace

Document::Document(std::string text, std::string path)
    : text_(std::move(text)), path_(std::move(path)) {
  parse(text_, path_);
}

std::vector<Assignment> Document::assignments() const {
  std::vector<Assignment> found;
  const toml::table root = parse(text_, path_);
  for (const auto& [key, node] : root) {
    if (const auto* table = node.as_table()) {
      for (const auto& [inner_key, inner] : *table) {
        found.push_back({fmt::format("{}.{}", key.str(), inner_key.str()), text_of(inner),
                         inner.source().begin.line});
      }
    } else {
      found.push_back({std::string(key.str()), text_of(node), node.source().begin.line});
    }
  }
  return found;
}

Document Document::with(const std::string& name, const std::optional<std::string>& value) const {
  const toml::table root = parse(text_, path_);
  if (const auto* table = root[name.substr(0, name.find('.'))].as_table();
      table != nullptr && table->is_inline()) {
    fail(ErrorCode::failed, "{} has {} in an inline table; change it with an editor",
         in_quotes(path_), name);
  }
  const toml::node* old = root.at_path(name).node();
  if (old == nullptr) {
    return {value ? with_new_setting(text_, root, name, *value) : text_, path_};
  }
  const auto& place = old->source();
  const auto begin = value ? offset_of(text_, place.begin) : start_of_line(text_, place.begin.line);
  const auto end = value ? offset_of(text_, place.end) : start_of_line(text_, place.end.line + 1);
  return {text_.substr(0, begin) + (value ? toml_string(*value) : "") + text_.substr(end), path_};
}

}  // namespace driftless::config
