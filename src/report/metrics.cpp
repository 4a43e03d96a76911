#include "report/metrics.h"

#include <fmt/ranges.h>

#include "base/error.h"
#include "base/log.h"
#include "model/inference.h"

namespace paceline {
namespace {

/// The size of the whole lines among the first `bytes`, which is all unless the file was changed.
int64_t intact_bytes(const std::filesystem::path& file, int64_t bytes) {
  if (bytes == 0) return 0;
  int64_t found = 0;
  if (std::filesystem::exists(file)) {
    found = static_cast<int64_t>(MappedFile(file).text().substr(0, bytes).rfind('\n') + 1);
  }
  if (found < bytes) log::train.warn(file.string() + " has lost lines from before the checkpoint");
  return found;
}

std::string json_of(const Confusion& confusion) {
  std::vector<std::string> rows;
  rows.reserve(confusion.size());
  for (const std::vector<int64_t>& row : confusion)
    rows.push_back(fmt::format("[{}]", fmt::join(row, ",")));
  return fmt::format("[{}]", fmt::join(rows, ","));
}

}  // namespace

MetricsLog::MetricsLog(const std::filesystem::path& file, int64_t kept_bytes)
    : file_(file, intact_bytes(file, kept_bytes)) {}

void MetricsLog::observe(const Progress& progress) {
  for (const CurvePoint& point : progress.curve) {
    pending_ += fmt::format(
        R"({{"event":"steps","step":{},"epoch":{},"samples":{},"loss":{},"learning_rate":{}{}}})"
        "\n",
        point.step, progress.epoch, point.samples, point.loss, point.learning_rate,
        point.accuracy ? fmt::format(R"(,"accuracy":{})", *point.accuracy) : "");
  }
  if (progress.confusion)
    add_line("confusion", progress, R"("confusion":)" + json_of(*progress.confusion));
  if (progress.ends_epoch) {
    std::string fields = fmt::format(R"("train_loss":{})", progress.epoch_loss);
    if (progress.epoch_accuracy)
      fields += fmt::format(R"(,"train_accuracy":{})", *progress.epoch_accuracy);
    add_line("epoch", progress, fields);
  }
  if (progress.validation) {
    std::string fields = fmt::format(R"("validation_loss":{})", progress.validation->loss);
    for (const auto& [name, score] : named_scores(*progress.validation)) {
      fields += fmt::format(R"(,"validation_{}":{})", name, score);
    }
    add_line("validation", progress, fields);
  }
  write_pending(/*durably=*/false);
  if (progress.ends_run && failing_) log::train.warn("the metrics lack their last lines");
}

int64_t MetricsLog::sync() {
  write_pending(/*durably=*/true);
  return file_.size() + std::ssize(pending_);
}

void MetricsLog::add_line(std::string_view event, const Progress& progress,
                          std::string_view fields) {
  pending_ += fmt::format(
      R"({{"event":"{}","step":{},"epoch":{},"samples":{},{},"train_seconds":{:.6f}}})"
      "\n",
      event, progress.step, progress.epoch, progress.samples, fields, progress.train_seconds);
}

void MetricsLog::write_pending(bool durably) {
  try {
    file_.append(pending_);
    pending_.clear();
    if (durably) file_.sync();
    failing_ = false;
  } catch (const RunError& error) {
    if (!failing_)
      log::train.warn(fmt::format("{}; the run goes on, and will try again", error.what()));
    failing_ = true;
  }
}

}  // namespace paceline
