#include "report/progress_display.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <tuple>

#include "base/log.h"
#include "report/throttle.h"
#include "train/stopwatch.h"

namespace paceline {
namespace {

constexpr int kMostLines = 100;

double share_done(const Progress& progress) {
  return static_cast<double>(progress.step) / static_cast<double>(progress.steps);
}

std::string loss_text(double loss) {
  return loss < 1e4 ? fmt::format("loss {:.4f}", loss) : fmt::format("loss {:.2e}", loss);
}

std::string epoch_text(const Progress& progress) {
  return fmt::format("epoch {}/{}", progress.epoch, progress.epochs);
}

std::string speed_text(const Progress& progress) {
  return fmt::format("{:.0f} samples/s",
                     static_cast<double>(progress.samples) / progress.train_seconds);
}

/// From the wall time, so that validation counts.
std::string time_left_text(const Progress& progress, double seconds) {
  const double left = std::ceil(seconds * (1 / share_done(progress) - 1));
  const double minutes = std::floor(left / 60);
  const double hours = std::floor(minutes / 60);
  if (hours > 0) return fmt::format("{:.0f}h {:02.0f}m left", hours, std::fmod(minutes, 60));
  if (minutes > 0) return fmt::format("{:.0f}m {:02.0f}s left", minutes, std::fmod(left, 60));
  return fmt::format("{:.0f}s left", left);
}

std::string figures(const Progress& progress, double seconds) {
  return fmt::format("{:3.0f}%  {}  {}  {}", std::floor(100 * share_done(progress)),
                     loss_text(progress.recent_loss), speed_text(progress),
                     time_left_text(progress, seconds));
}

std::string epoch_line(const Progress& progress) {
  std::string line = fmt::format("{}  {}  accuracy {:.2f}%  {}", epoch_text(progress),
                                 loss_text(progress.epoch_loss), 100 * progress.epoch_accuracy,
                                 speed_text(progress));
  if (progress.validation) {
    line += fmt::format("  validation: {}  accuracy {:.2f}%", loss_text(progress.validation->loss),
                        100 * progress.validation->accuracy);
  }
  return line;
}

class LogLines : public Observer {
 public:
  void observe(const Progress& progress) override {
    constexpr double kSecondsApart = 5;
    const double now = stopwatch_.seconds();
    if (progress.ends_epoch && epoch_lines_.admits(progress)) {
      log::info(epoch_line(progress));
    } else if (now - last_line_ >= kSecondsApart && step_lines_.admits(progress)) {
      log::info(fmt::format("{}  {}", epoch_text(progress), figures(progress, now)));
    } else {
      return;
    }
    last_line_ = now;
  }

 private:
  Stopwatch stopwatch_;
  Throttle epoch_lines_{kMostLines};
  Throttle step_lines_{kMostLines};
  double last_line_ = 0;
};

class TerminalBar : public Observer {
 public:
  ~TerminalBar() override { draw(""); }

  void observe(const Progress& progress) override {
    constexpr double kSecondsApart = 0.1;
    const double now = stopwatch_.seconds();
    if (progress.ends_epoch && epoch_lines_.admits(progress)) {
      draw("");
      log::info(epoch_line(progress));
    } else if (now < next_draw_) {
      return;
    }
    // Some terminals wrap as soon as the last column is filled.
    draw(progress_bar(progress, now, columns() - 1));
    next_draw_ = now + kSecondsApart;
  }

 private:
  /// Asked each time, since the window may be resized.
  static int columns() {
    winsize size{};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
  }

  /// Overwrites the last bar with spaces, which needs no escape code and so suits any terminal.
  void draw(const std::string& bar) {
    const size_t blank = std::min<size_t>(drawn_, columns() - 1);
    std::ignore = std::fputs(fmt::format("\r{:{}}\r{}", "", blank, bar).c_str(), stderr);
    drawn_ = bar.size();
  }

  Stopwatch stopwatch_;
  Throttle epoch_lines_{kMostLines};
  double next_draw_ = 0;
  size_t drawn_ = 0;
};

}  // namespace

std::unique_ptr<Observer> make_progress_display() {
  if (isatty(STDERR_FILENO) != 0) return std::make_unique<TerminalBar>();
  return std::make_unique<LogLines>();
}

std::string progress_bar(const Progress& progress, double seconds, int width) {
  constexpr int64_t kFewestCells = 5;
  constexpr int64_t kMostCells = 30;
  const std::string left = epoch_text(progress) + " [";
  const std::string right = "] " + figures(progress, seconds);
  const int64_t cells = std::min(kMostCells, width - std::ssize(left) - std::ssize(right));
  if (cells < kFewestCells) return figures(progress, seconds).substr(0, width);
  const auto filled = static_cast<size_t>(share_done(progress) * static_cast<double>(cells));
  return left + std::string(filled, '#') + std::string(cells - filled, '.') + right;
}

}  // namespace paceline
