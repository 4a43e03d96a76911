#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <set>
#include <thread>

#include "base/files.h"
#include "report/metrics.h"
#include "report/progress_display.h"
#include "report/run_folder.h"
#include "support/input_error.h"
#include "support/run_error.h"
#include "support/scratch_folder.h"

namespace paceline::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;

std::string refusal_of(const fs::path& out) {
  return input_error_of([&] { const RunFolder folder(out, "net"); });
}

TEST(RunFolder, NumbersPastTheHighestRunOfItsName) {
  const ScratchFolder runs;
  for (const char* name : {"net-9/x", "net-2/x", "net-big-30/x", "net-40x/x"}) runs.write(name, "");
  EXPECT_EQ(RunFolder({}, "net", runs.path()).path(), runs / "net-10");
  EXPECT_EQ(RunFolder({}, "new", runs.path()).path(), runs / "new-1");
}

TEST(RunFolder, RunsStartedTogetherDiffer) {
  const ScratchFolder scratch;
  std::array<std::unique_ptr<RunFolder>, 8> folders;
  {
    std::vector<std::jthread> threads;
    threads.reserve(folders.size());
    for (auto& folder : folders) {
      threads.emplace_back(
          [&] { folder = std::make_unique<RunFolder>("", "net", scratch / "runs"); });
    }
  }
  std::set<fs::path> paths;
  for (const auto& folder : folders) paths.insert(folder->path());
  EXPECT_EQ(paths.size(), folders.size());
}

TEST(RunFolder, IsExclusiveUntilReleased) {
  const ScratchFolder scratch;
  {
    const RunFolder first(scratch / "out", "net");
    EXPECT_THAT(refusal_of(scratch / "out"), HasSubstr("in use"));
    EXPECT_THAT(refusal_of(scratch / "out"), HasSubstr("in use")) << "a refusal broke the lock";
  }
  EXPECT_FALSE(fs::exists(scratch / "out"));
}

TEST(RunFolder, LeavesAFolderThatWasThereAsItWas) {
  const ScratchFolder scratch;
  { const RunFolder folder(scratch.path(), "net"); }
  EXPECT_TRUE(fs::is_empty(scratch.path()));
}

TEST(RunFolder, RefusesToOverwriteAnyFileOfARun) {
  for (const char* name : {"model.safetensors", "recipe.toml", "metrics.jsonl"}) {
    const ScratchFolder scratch;
    scratch.write(name, "");
    EXPECT_THAT(refusal_of(scratch.path()),
                AllOf(HasSubstr("already holds a run"), HasSubstr(name)));
  }
}

TEST(RunFolder, RefusesAPathThatCannotBeAFolder) {
  const ScratchFolder scratch;
  const fs::path file = scratch.write("file", "");
  EXPECT_THAT(refusal_of(file), HasSubstr("cannot write to the folder " + file.string()));
  EXPECT_THAT(refusal_of(file / "below"), HasSubstr("Not a directory"));
}

Progress progress_at(int64_t step, int64_t steps) {
  return {.step = step,
          .steps = steps,
          .epoch = 1,
          .epochs = 2,
          .samples = 10 * step,
          .train_seconds = 0.5,
          .recent_loss = 0.25,
          .epoch_loss = 1.5,
          .epoch_accuracy = 0.75,
          .learning_rate = 0.01};
}

int64_t count_lines(std::string_view text) {
  return std::count(text.begin(), text.end(), '\n');
}

TEST(Metrics, WritesStepsAndEpochsAsTheyCome) {
  const ScratchFolder scratch;
  const auto log = make_metrics_log(scratch / "m");
  Progress progress = progress_at(3, 6);
  progress.ends_epoch = true;
  progress.validation = {.loss = 2, .accuracy = 0.5};
  log->observe(progress);
  EXPECT_EQ(MappedFile(scratch / "m").text(),
            R"({"event":"steps","step":3,"epoch":1,"samples":30,"loss":0.25,"learning_rate":0.01,)"
            R"("train_seconds":0.500000})"
            "\n"
            R"({"event":"epoch","step":3,"epoch":1,"samples":30,"train_loss":1.5,)"
            R"("train_accuracy":0.75,"validation_loss":2,"validation_accuracy":0.5,)"
            R"("train_seconds":0.500000})"
            "\n");
}

TEST(Metrics, AveragesALongRunIntoABoundedNumberOfLines) {
  const ScratchFolder scratch;
  const auto log = make_metrics_log(scratch / "m");
  for (int step = 1; step <= 4000; ++step) {
    Progress progress = progress_at(step, 4000);
    progress.recent_loss = step;
    log->observe(progress);
  }
  const MappedFile file(scratch / "m");
  EXPECT_EQ(count_lines(file.text()), 1001);
  EXPECT_THAT(std::string(file.text()), HasSubstr(R"("samples":40000,"loss":3998.5,)"));
}

TEST(Metrics, ReportsAFailedWrite) {
  EXPECT_THAT(run_error_of([] { make_metrics_log("/dev/full")->observe(progress_at(1, 2)); }),
              HasSubstr("No space left"));
}

TEST(ProgressBar, ShowsLossRateAndTimeLeft) {
  EXPECT_EQ(progress_bar(progress_at(25, 100), 30, 70),
            "epoch 1/2 [###.........]  25%  loss 0.2500  500 samples/s  1m 30s left");
  EXPECT_THAT(progress_bar(progress_at(25, 100), 1300, 70), HasSubstr("1h 05m left"));
}

TEST(ProgressBar, FitsEveryWidth) {
  for (int width = 0; width < 130; ++width) {
    for (const int step : {1, 100}) {
      EXPECT_LE(progress_bar(progress_at(step, 100), 9, width).size(), width);
    }
  }
}

TEST(ProgressDisplay, LogsABoundedNumberOfPlainLines) {
  ::testing::internal::CaptureStderr();
  const auto display = make_progress_display();
  for (int step = 1; step <= 5000; ++step) {
    Progress progress = progress_at(step, 5000);
    progress.epoch = step;
    progress.ends_epoch = true;
    display->observe(progress);
  }
  const std::string text = ::testing::internal::GetCapturedStderr();
  EXPECT_THAT(count_lines(text), AllOf(::testing::Ge(100), ::testing::Le(202)));
  EXPECT_THAT(text, HasSubstr("epoch 5000/2  loss 1.5000  accuracy 75.00%"));
  EXPECT_EQ(text.find('\r'), std::string::npos);
}

}  // namespace
}  // namespace paceline::testing
