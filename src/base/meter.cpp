#include "base/meter.h"

#include <fmt/format.h>
#include <unistd.h>

#include <utility>

#include "base/text.h"

namespace paceline {

Meter::Meter(const log::Component& component, std::string activity, int64_t total)
    : component_(component),
      activity_(std::move(activity)),
      total_(total),
      shown_(component.shows(log::Level::kInfo)),
      on_terminal_(isatty(STDERR_FILENO) != 0) {}

void Meter::advance() {
  constexpr double kTerminalSeconds = 0.1;
  constexpr double kLogSeconds = 5;
  const std::scoped_lock lock(guard_);
  ++done_;
  if (!shown_ || stopwatch_.seconds() < next_showing_) return;
  next_showing_ = stopwatch_.seconds() + (on_terminal_ ? kTerminalSeconds : kLogSeconds);
  const std::string line = fmt::format("{}: {}%, {} of {}", activity_, 100 * done_ / total_,
                                       grouped(done_), grouped(total_));
  on_terminal_ ? draw(line) : component_.info(line);
}

void Meter::draw(const std::string& line) {
  if (drawn_ > 0 || !line.empty()) log::overwrite_line(std::exchange(drawn_, line.size()), line);
}

}  // namespace paceline
