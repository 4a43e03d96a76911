#pragma once

#include <cstdint>
#include <mutex>
#include <string>

#include "base/log.h"
#include "base/stopwatch.h"

namespace paceline {

/// Shows how far a long job has come: in place on a terminal, and as a line now and then in a log.
/// A short job shows nothing. Any thread may advance it.
class Meter {
 public:
  /// `activity` is such as "decoding images".
  Meter(const log::Component& component, std::string activity, int64_t total);
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter() { draw(""); }

  void advance();

 private:
  void draw(const std::string& line);

  const log::Component& component_;
  std::string activity_;
  int64_t total_;
  bool shown_;
  bool on_terminal_;
  Stopwatch stopwatch_;
  std::mutex guard_;
  int64_t done_ = 0;
  double next_showing_ = 0.3;
  size_t drawn_ = 0;
};

}  // namespace paceline
