// Stdout and stderr.
#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "base/files/descriptor.h"

namespace driftless::cli {

/// Thrown when the reader of stdout has gone, as `head` does. It is no failure.
struct OutputClosed : std::exception {};

/// Writes a line, and ignores failure: there is nowhere left to report it.
void write_to_stderr(std::string line);
/// Opens /dev/null on each of stdin, stdout and stderr that is closed, so that no file of the
/// store takes its place. Using it still fails.
void occupy_standard_descriptors();

/// Buffered stdout.
class Output {
 public:
  void write(std::string_view bytes);
  void flush();
  [[nodiscard]] static bool is_terminal();
  [[nodiscard]] static bool is_file();
  /// Throws `OutputClosed` if a write would, for a command that has nothing to write just now.
  static void require_reader();

  /// From now on, what a stalled pipe does not take is set aside in `directory` until `finish`.
  /// A command that holds the store must not wait for its reader, which may be waiting for the
  /// store: `driftless ls s | while read key; do driftless get s "$key"; done`.
  void never_stall(const std::string& directory);
  /// Writes all that is left, however long it takes, unless the reader has gone.
  void finish();

 private:
  void send(std::string_view bytes);
  /// Returns what the pipe did not take before it stalled.
  [[nodiscard]] std::string_view offer(std::string_view bytes) const;

  std::string buffer_;
  std::string directory_;
  Descriptor pipe_;  ///< Stdout again, but not blocking.
  Descriptor set_aside_;
};

}  // namespace driftless::cli
