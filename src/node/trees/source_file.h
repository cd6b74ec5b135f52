// The user's files, as the node reads them.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>

#include "base/files/descriptor.h"
#include "driftless/entries.h"
#include "model/hash.h"

namespace driftless {

/// A regular file, open for reading.
class SourceFile {
 public:
  /// Throws `invalid` unless `path` is absolute and leads to a regular file.
  explicit SourceFile(const std::string& path);
  /// `name` is in `directory`, and is not followed if it is a symlink. `path` is for messages.
  SourceFile(const Descriptor& directory, const std::string& name, std::string path);

  /// Returns the size that the file had when it was opened.
  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// Reads from the start. It must not outlive the file.
  [[nodiscard]] Source source() const;

 private:
  void inspect();

  std::string path_;
  Descriptor file_;
  std::uint64_t size_ = 0;
};

/// Throws `invalid` unless `path` is absolute.
void require_absolute(const std::string& path);
/// The source borrows `bytes`.
Source source_of(ByteView bytes);
/// Appends until `bytes` has `size` or the source ends.
void read_up_to(const Source& source, std::size_t size, Bytes& bytes);
/// Returns the BLAKE3 hash of all that the source gives.
Hash hash_stream(const Source& source);

/// `name` may be absolute, and `directory` then `AT_FDCWD`.
std::string read_link(int directory, const std::string& name);

}  // namespace driftless
