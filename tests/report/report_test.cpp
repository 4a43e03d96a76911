#include <gmock/gmock.h>

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <set>
#include <thread>

#include "base/files.h"
#include "recipe/recipe.h"
#include "report/metrics.h"
#include "report/progress_display.h"
#include "report/run_folder.h"
#include "support/input_error.h"
#include "support/scratch_folder.h"

namespace paceline::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;
using enum RunFolder::Use;

std::string refusal_of(const fs::path& out) {
  return input_error_of([&] { const RunFolder folder(out, "net"); });
}

TEST(RunFolder, NumbersPastTheHighestRunOfItsName) {
  const ScratchFolder runs;
  for (const char* name : {"net-9/x", "net-2/x", "net-big-30/x", "net-40x/x"}) runs.write(name, "");
  EXPECT_EQ(RunFolder({}, "net", kNewRun, runs.path()).path(), runs / "net-10");
  EXPECT_EQ(RunFolder({}, "new", kNewRun, runs.path()).path(), runs / "new-1");
}

TEST(RunFolder, RunsStartedTogetherDiffer) {
  const ScratchFolder scratch;
  std::array<std::unique_ptr<RunFolder>, 8> folders;
  {
    std::vector<std::jthread> threads;
    threads.reserve(folders.size());
    for (auto& folder : folders) {
      threads.emplace_back(
          [&] { folder = std::make_unique<RunFolder>("", "net", kNewRun, scratch / "runs"); });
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
  {
    const RunFolder folder(scratch.path(), "net");
  }
  EXPECT_TRUE(fs::is_empty(scratch.path()));
}

TEST(RunFolder, RefusesToOverwriteAnyFileOfARun) {
  for (const char* name :
       {"model.safetensors", "recipe.toml", "metrics.jsonl", "checkpoint-7.safetensors"}) {
    const ScratchFolder scratch;
    scratch.write(name, "");
    EXPECT_THAT(refusal_of(scratch.path()),
                AllOf(HasSubstr("already holds a run"), HasSubstr(name)));
  }
}

TEST(RunFolder, StartsAfreshOnResumeOnlyOverWhatAnEarlyKillLeaves) {
  const auto refusal_with = [](const char* name, const std::string& content) {
    const ScratchFolder scratch;
    scratch.write(name, content);
    return input_error_of([&] { const RunFolder folder(scratch.path(), "net", kResume); });
  };
  const std::string own = "[model]\nlayers = [{ type = 'relu' }]";
  for (const char* name : {"model.safetensors", "recipe.toml", "metrics.jsonl"}) {
    EXPECT_THAT(refusal_with(name, own), HasSubstr(std::string("would replace its ") + name));
  }
  const ScratchFolder killed;
  killed.write("recipe.toml", print_recipe(parse_recipe(own, "own")));
  for (const char* name : {"metrics.jsonl", "checkpoint-5.safetensors.77.partial", "video.partial"})
    killed.write(name, "");
  const RunFolder folder(killed.path(), "net", kResume);
  EXPECT_FALSE(fs::exists(killed / "checkpoint-5.safetensors.77.partial"));
  EXPECT_TRUE(fs::exists(killed / "video.partial"));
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
          .share_done = static_cast<double>(step) / static_cast<double>(steps),
          .recent_loss = 0.25,
          .epoch_loss = 1.5,
          .epoch_accuracy = 0.75,
          .learning_rate = 0.01};
}

int64_t count_lines(std::string_view text) {
  return std::count(text.begin(), text.end(), '\n');
}

TEST(Metrics, WritesEachKindOfLineAsItComes) {
  const ScratchFolder scratch;
  MetricsLog log(scratch / "m", 0);
  Progress progress = progress_at(3, 6);
  progress.ends_epoch = true;
  progress.curve = {{2, 20, 0.25, 0.01}};
  progress.validation = {.loss = 2, .accuracy = 0.5};
  progress.confusion = {{1, 2}, {3, 4}};
  log.observe(progress);
  EXPECT_EQ(MappedFile(scratch / "m").text(),
            R"({"event":"steps","step":2,"epoch":1,"samples":20,"loss":0.25,"learning_rate":0.01}
{"event":"confusion","step":3,"epoch":1,"samples":30,"confusion":[[1,2],[3,4]],"train_seconds":0.500000}
{"event":"epoch","step":3,"epoch":1,"samples":30,"train_loss":1.5,"train_accuracy":0.75,"train_seconds":0.500000}
{"event":"validation","step":3,"epoch":1,"samples":30,"validation_loss":2,"validation_accuracy":0.5,"train_seconds":0.500000}
)");
}

TEST(Metrics, GoesOnAfterWholeLinesOnly) {
  const ScratchFolder scratch;
  EXPECT_EQ(MetricsLog(scratch.write("m", "a\nb\nc"), 2).sync(), 2);
  EXPECT_EQ(MappedFile(scratch / "m").text(), "a\n");
  EXPECT_EQ(MetricsLog(scratch.write("m", "a\nb"), 9).sync(), 2);
  EXPECT_EQ(MetricsLog(scratch / "gone", 9).sync(), 0);
}

/// Stands in for a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

TEST(Metrics, KeepsLinesThatCannotBeWrittenUntilTheyCan) {
  const ScratchFolder scratch;
  MetricsLog log(scratch / "m", 0);
  Progress progress = progress_at(1, 2);
  progress.ends_epoch = true;
  {
    const FileSizeLimit limit(150);
    for (int line = 0; line < 3; ++line) log.observe(progress);
    EXPECT_GT(log.sync(), 300);
    EXPECT_THAT(std::string(MappedFile(scratch / "m").text()), ::testing::EndsWith("}\n"));
  }
  log.sync();
  EXPECT_EQ(count_lines(MappedFile(scratch / "m").text()), 3);
}

TEST(Text, ConfusionMatrixUsesShortNamesAsHeadings) {
  EXPECT_EQ(confusion_text({{30, 10}, {0, 0}}, {"cat", "dog"}),
            "Confusion matrix (rows: true class, columns: predicted)\n"
            "       cat  dog  recall\n"
            "  cat   30   10   75.0%\n"
            "  dog    0    0       -\n");
}

TEST(Text, ConfusionMatrixNumbersLongNames) {
  EXPECT_THAT(confusion_text({{3, 1}, {0, 2}}, {"cat", "automobile"}),
              HasSubstr("     0  1  recall\n"
                        "  0  3  1   75.0%  cat\n"
                        "  1  0  2  100.0%  automobile\n"));
}

TEST(Text, ManyClassesGetTheWorstConfusions) {
  std::vector<std::string> classes(40, "other");
  classes[1] = "wolf";
  classes[2] = "husky";
  Confusion confusion(40, std::vector<int64_t>(40, 1));
  confusion[0][0] = 99;
  confusion[2][1] = 7;
  const std::string text = confusion_text(confusion, classes);
  EXPECT_THAT(text, HasSubstr("predicted\n        7  husky       wolf\n"));
  EXPECT_EQ(std::count(text.begin(), text.end(), '\n'), 12);
}

TEST(ProgressBar, ShowsLossRateAndTimeLeft) {
  EXPECT_EQ(progress_bar(progress_at(25, 100), 90, 70),
            "epoch 1/2 [###.........]  25%  loss 0.2500  500 samples/s  1m 30s left");
  EXPECT_THAT(progress_bar(progress_at(25, 100), 3900, 70), HasSubstr("1h 05m left"));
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
  const auto display = make_progress_display({}, 0);
  for (int step = 1; step <= 5000; ++step) {
    Progress progress = progress_at(step, 5000);
    progress.epoch = step;
    progress.ends_epoch = true;
    display->observe(progress);
  }
  display->observe({.ends_run = true});
  const std::string text = ::testing::internal::GetCapturedStderr();
  EXPECT_THAT(count_lines(text), AllOf(::testing::Ge(100), ::testing::Le(250)));
  EXPECT_THAT(text, HasSubstr("epoch 5000/2  loss 1.5000  accuracy 75.00%"));
  EXPECT_EQ(text.find('\r'), std::string::npos);
}

}  // namespace
}  // namespace paceline::testing
