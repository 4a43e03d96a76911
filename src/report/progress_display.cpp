#include "report/progress_display.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <sstream>
#include <utility>

#include "base/log.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "train/thinning.h"

namespace paceline {
namespace {

/// A log gets about this many lines of each kind for each doubling of the run's length.
constexpr int kLinesPerDoubling = 25;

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

std::string time_left_text(double seconds) {
  const double left = std::ceil(seconds);
  const double minutes = std::floor(left / 60);
  const double hours = std::floor(minutes / 60);
  if (hours > 0) return fmt::format("{:.0f}h {:02.0f}m left", hours, std::fmod(minutes, 60));
  if (minutes > 0) return fmt::format("{:.0f}m {:02.0f}s left", minutes, std::fmod(left, 60));
  return fmt::format("{:.0f}s left", left);
}

std::string figures(const Progress& progress, double seconds_left) {
  return fmt::format("{:3.0f}%  {}  {}  {}", std::floor(100 * progress.share_done),
                     loss_text(progress.recent_loss), speed_text(progress),
                     time_left_text(seconds_left));
}

/// A regression has no accuracy, and its loss is the square of its error.
std::string scores_text(double loss, std::optional<double> accuracy) {
  return loss_text(loss) + (accuracy ? fmt::format("  accuracy {:.2f}%", 100 * *accuracy)
                                     : "  rmse " + rounded(std::sqrt(loss)));
}

std::string milestone_line(const Progress& progress) {
  std::string line = epoch_text(progress);
  if (progress.ends_epoch) {
    line += fmt::format("  {}  {}", scores_text(progress.epoch_loss, progress.epoch_accuracy),
                        speed_text(progress));
  } else {
    line += fmt::format("  step {}", progress.step);
  }
  if (const std::optional<Evaluation>& scores = progress.validation) {
    line += fmt::format(
        "  rate {:.3g}  validation: {}", progress.learning_rate,
        scores_text(scores->loss, scores->errors ? std::nullopt : std::optional(scores->accuracy)));
  }
  return line;
}

/// The lines that stay, alike on a terminal and in a log.
class Display : public ProgressDisplay {
 public:
  Display(std::vector<std::string> classes, double share_done)
      : classes_(std::move(classes)), first_share_(share_done) {}

  void observe(const Progress& progress) final {
    if (progress.ends_epoch || progress.validation) {
      unshown_ = milestone_line(progress);
      if (survives_thinning(++milestones_, kLinesPerDoubling)) print(std::exchange(unshown_, {}));
    }
    if (progress.confusion) {
      print(fmt::format("training, up to step {}:\n{}", progress.step,
                        confusion_text(*progress.confusion, classes_)));
    }
    if (progress.ends_run) {
      print(std::exchange(unshown_, {}));
    } else {
      // From the wall time, so that validation counts.
      const double now = stopwatch_.seconds();
      show_figures(progress, now,
                   now * (1 - progress.share_done) / (progress.share_done - first_share_));
    }
  }

  void make_room() final { before_printing(stopwatch_.seconds()); }

 private:
  virtual void before_printing(double now) = 0;
  virtual void show_figures(const Progress& progress, double now, double seconds_left) = 0;

  void print(const std::string& text) {
    make_room();
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) log::train.info(line);
  }

  std::vector<std::string> classes_;
  double first_share_;
  Stopwatch stopwatch_;
  int64_t milestones_ = 0;
  /// The last milestone's line, if it was thinned out.
  std::string unshown_;
};

class LogLines : public Display {
 public:
  using Display::Display;

 private:
  void before_printing(double now) override { last_line_ = now; }

  void show_figures(const Progress& progress, double now, double seconds_left) override {
    constexpr double kLeastSecondsApart = 5;
    if (now - last_line_ < std::max(kLeastSecondsApart, now / kLinesPerDoubling)) return;
    log::train.info(fmt::format("{}  {}", epoch_text(progress), figures(progress, seconds_left)));
    last_line_ = now;
  }

  double last_line_ = 0;
};

class TerminalBar : public Display {
 public:
  using Display::Display;
  ~TerminalBar() override { draw(""); }

 private:
  void before_printing(double /*now*/) override {
    draw("");
    next_draw_ = 0;
  }

  void show_figures(const Progress& progress, double now, double seconds_left) override {
    constexpr double kSecondsApart = 0.1;
    if (now < next_draw_) return;
    // Some terminals wrap as soon as the last column is filled.
    draw(progress_bar(progress, seconds_left, columns() - 1));
    next_draw_ = now + kSecondsApart;
  }

  /// Asked each time, since the window may be resized.
  static int columns() {
    winsize size{};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
  }

  void draw(const std::string& bar) {
    log::overwrite_line(std::min<size_t>(drawn_, columns() - 1), bar);
    drawn_ = bar.size();
  }

  double next_draw_ = 0;
  size_t drawn_ = 0;
};

}  // namespace

std::unique_ptr<ProgressDisplay> make_progress_display(std::vector<std::string> classes,
                                                       double share_done) {
  if (isatty(STDERR_FILENO) != 0)
    return std::make_unique<TerminalBar>(std::move(classes), share_done);
  return std::make_unique<LogLines>(std::move(classes), share_done);
}

std::string progress_bar(const Progress& progress, double seconds_left, int width) {
  constexpr int64_t kFewestCells = 5;
  constexpr int64_t kMostCells = 30;
  const std::string left = epoch_text(progress) + " [";
  const std::string right = "] " + figures(progress, seconds_left);
  const int64_t cells = std::min(kMostCells, width - std::ssize(left) - std::ssize(right));
  if (cells < kFewestCells) return figures(progress, seconds_left).substr(0, width);
  const auto filled = static_cast<size_t>(progress.share_done * static_cast<double>(cells));
  return left + std::string(filled, '#') + std::string(cells - filled, '.') + right;
}

}  // namespace paceline
