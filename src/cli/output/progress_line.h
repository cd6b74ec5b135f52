#pragma once

#include <chrono>
#include <string_view>

#include "driftless/entries.h"

namespace driftless::cli {

/// One line on stderr that is redrawn in place. A quick command never shows it.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  /// Whether stderr is a terminal that can redraw a line.
  static bool possible();

  void show(const Progress& progress, std::string_view noun);
  /// Erases the line, so that other text can be printed.
  void clear();

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_ = Clock::now();
  Clock::time_point drawn_ = start_;
  bool visible_ = false;
};

}  // namespace driftless::cli
