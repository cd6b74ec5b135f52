#include "api/c/boundary.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/fail.h"

namespace driftless::capi {
namespace {

/// No struct will grow this large, so a greater `struct_size` was never set.
constexpr std::size_t largest_struct = 1024;
/// Ten years: as good as for ever, and safe to add to a clock.
constexpr std::uint64_t longest_timeout_ms = 315'360'000'000;

/// Fixed, so that reporting a lack of memory needs none. It has room for the longest key.
thread_local std::array<char, 8192> last_error{};

driftless_result report(ErrorCode code, std::string_view message) {
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
  return static_cast<driftless_result>(code);
}

}  // namespace

driftless_result guard(const std::function<void()>& body) noexcept {
  try {
    body();
    return DRIFTLESS_OK;
  } catch (const Error& error) {
    return report(error.code(), error.what());
  } catch (const std::exception& error) {
    return report(ErrorCode::failed, error.what());
  } catch (...) {
    return report(ErrorCode::failed, "a callback threw an exception");
  }
}

void require(const void* pointer, const char* name) {
  if (pointer == nullptr) {
    fail(ErrorCode::invalid, "`{}` must not be NULL", name);
  }
}

std::string text(const char* pointer, const char* name) {
  require(pointer, name);
  return pointer;
}

std::string optional_text(const char* pointer) { return pointer == nullptr ? "" : pointer; }

void hand_over(std::string_view value, char** out) {
  if (out == nullptr) {
    return;
  }
  auto* copy = static_cast<char*>(std::malloc(value.size() + 1));
  if (copy == nullptr) {
    throw std::bad_alloc();
  }
  copy[value.copy(copy, value.size())] = '\0';
  *out = copy;
}

Node& node_of(driftless_node* node) {
  require(node, "node");
  return *node->node;
}

SpaceId space_of(driftless_node* node, const char* space) {
  return node_of(node).find_space(text(space, "space")).id;
}

AuthorId author_of(driftless_node* node, const char* author) {
  return node_of(node).find_author(text(author, "author")).id;
}

Folders& folders_of(driftless_node* node) {
  Node& opened = node_of(node);
  const std::scoped_lock lock(node->mutex);
  if (!node->folders) {
    node->folders = std::make_unique<Folders>(opened, node->folder_options);
  }
  return *node->folders;
}

Patience patience_of(driftless_node* node, std::uint64_t timeout_ms) {
  require(node, "node");
  const std::scoped_lock lock(node->mutex);
  Patience patience{.stop = node->interrupt.get_token()};
  if (timeout_ms > 0) {
    patience.timeout = std::chrono::milliseconds(std::min(timeout_ms, longest_timeout_ms));
  }
  return patience;
}

std::size_t declared_size(const void* given) {
  std::size_t size = 0;
  std::memcpy(&size, given, sizeof size);
  if (size < sizeof size || size > largest_struct) {
    fail(ErrorCode::invalid, "struct_size is {}; set it to the struct's sizeof", size);
  }
  return size;
}

void copy_struct(const void* given, void* known, std::size_t known_size) {
  const std::string_view bytes(static_cast<const char*>(given), declared_size(given));
  if (bytes.find_first_not_of('\0', known_size) != std::string_view::npos) {
    fail(ErrorCode::invalid, "a field is set that driftless {} lacks; upgrade the library",
         DRIFTLESS_VERSION);
  }
  bytes.copy(static_cast<char*>(known), known_size);
}

}  // namespace driftless::capi

const char* driftless_version() { return DRIFTLESS_VERSION; }

const char* driftless_last_error() { return driftless::capi::last_error.data(); }

void driftless_free(void* memory) { std::free(memory); }
