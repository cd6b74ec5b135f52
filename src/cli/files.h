// The files that commands read and write. A failure names the file as the user did.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/files/descriptor.h"
#include "driftless/entries.h"

namespace driftless::cli {

/// Reads a file to its end, and throws as soon as it is not in the expected format.
using FormatCheck = std::function<void(const Source&)>;

/// A file, or stdin if the path is "-".
class InputFile {
 public:
  explicit InputFile(const std::string& path);

  /// As a `Source`: zero only at the end.
  std::size_t read(char* buffer, std::size_t capacity);
  Source source();
  /// All of it. Throws `invalid` as soon as it is over `limit`, which `what` explains.
  std::string whole(std::size_t limit, std::string_view what);
  /// A ticket or an exported key, without the blank space or byte order mark around it.
  std::string secret();

  /// If it is a pipe or a terminal, reads it to its end now, into `directory`. A command must do so
  /// before it takes the store, which the writer may need: `driftless get a k | driftless put b k`.
  /// It throws `no_space` rather than leave less than `reserve` bytes free, or copy more than a
  /// `quota` that is not zero. It stops where `check` fails, so the copy has the same fault.
  void take_in(const std::string& directory, std::uint64_t reserve, std::uint64_t quota,
               const FormatCheck& check);
  /// Zero if it is not known.
  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  std::string name_;
  Descriptor file_;
};

/// A file that takes its name only at `commit`, so that a failure leaves what was there.
/// A device or a pipe, such as /dev/null, is written directly.
class OutputFile {
 public:
  enum class Readers : std::uint8_t { usual, owner };

  explicit OutputFile(std::string path, Readers readers = Readers::usual);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  /// Returns once the file is durable.
  void commit();

 private:
  void open_beside_target(unsigned mode);

  std::string name_;
  std::string target_;     ///< Where the name leads; empty if it is written directly.
  std::string temporary_;  ///< The file's name until `commit`, if it needs one.
  Descriptor file_;
};

/// Works like `text_in`, but throws `invalid` for UTF-16 or UTF-32, as Windows saves them.
std::string_view require_text(std::string_view bytes, std::string_view name);
/// Reads and forgets what the source has, up to `most` bytes.
void skip(const Source& source, std::uint64_t most = UINT64_MAX);
void write_all(int descriptor, std::string_view bytes, std::string_view name);
/// A file without a name in `directory`, or none if that is impossible.
Descriptor scratch_file(const std::string& directory);

}  // namespace driftless::cli
