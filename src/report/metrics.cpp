#include "report/metrics.h"

#include <cerrno>
#include <fstream>
#include <string>
#include <system_error>

#include "base/error.h"
#include "report/throttle.h"

namespace paceline {
namespace {

class MetricsLog : public Observer {
 public:
  explicit MetricsLog(const std::filesystem::path& path) : path_(path), file_(path) { check(); }

  void observe(const Progress& progress) override {
    loss_sum_ += progress.recent_loss * static_cast<double>(progress.samples - samples_seen_);
    samples_seen_ = progress.samples;
    if (step_lines_.admits(progress)) write_steps(progress);
    if (progress.ends_epoch) write_epoch(progress);
  }

 private:
  void write_steps(const Progress& progress) {
    const double loss = loss_sum_ / static_cast<double>(samples_seen_ - samples_written_);
    write("steps", progress,
          fmt::format(R"("loss":{},"learning_rate":{})", loss, progress.learning_rate));
    loss_sum_ = 0;
    samples_written_ = samples_seen_;
  }

  void write_epoch(const Progress& progress) {
    std::string fields = fmt::format(R"("train_loss":{},"train_accuracy":{})", progress.epoch_loss,
                                     progress.epoch_accuracy);
    if (progress.validation) {
      fields += fmt::format(R"(,"validation_loss":{},"validation_accuracy":{})",
                            progress.validation->loss, progress.validation->accuracy);
    }
    write("epoch", progress, fields);
  }

  void write(std::string_view event, const Progress& progress, std::string_view fields) {
    file_ << fmt::format(
                 R"({{"event":"{}","step":{},"epoch":{},"samples":{},{},"train_seconds":{:.6f}}})",
                 event, progress.step, progress.epoch, progress.samples, fields,
                 progress.train_seconds)
          << '\n'
          << std::flush;
    check();
  }

  void check() const {
    if (!file_) fail("cannot write {}: {}", path_.string(), std::generic_category().message(errno));
  }

  std::filesystem::path path_;
  std::ofstream file_;
  Throttle step_lines_{1000};
  /// Over the samples that were seen but are in no line yet.
  double loss_sum_ = 0;
  int64_t samples_seen_ = 0;
  int64_t samples_written_ = 0;
};

}  // namespace

std::unique_ptr<Observer> make_metrics_log(const std::filesystem::path& file) {
  return std::make_unique<MetricsLog>(file);
}

}  // namespace paceline
