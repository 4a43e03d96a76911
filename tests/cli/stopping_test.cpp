// Stops the real program in every way, and resumes it.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "cli/program.h"
#include "support/run_files.h"

namespace paceline::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;

constexpr const char* kEndless = "train.epochs=1000000";

class StoppingTest : public ::testing::Test {
 protected:
  Process start(const std::string& out, std::vector<std::string> overrides,
                const std::string& name = "log") const {
    std::vector<std::string> arguments{"train", "toy.toml", "--data",   "data",
                                       "--out", out,        "--resume", "--json"};
    overrides.insert(overrides.begin(), kStatefulRun.begin(), kStatefulRun.end());
    for (const std::string& assignment : overrides)
      arguments.insert(arguments.end(), {"--set", assignment});
    return {project_, name, arguments};
  }

  int64_t newest_checkpoint(const std::string& out) const {
    return testing::newest_checkpoint(project_ / out);
  }

  void expect_as_unbroken(const std::string& out, const std::string& length) const {
    ASSERT_EQ(start(out, {length}).wait(), 0) << project_.read("log.err");
    ASSERT_EQ(start(out + "-unbroken", {length}).wait(), 0);
    EXPECT_TRUE(have_same_model(project_ / out, project_ / (out + "-unbroken")));
    EXPECT_EQ(metrics_without_times(project_ / out),
              metrics_without_times(project_ / (out + "-unbroken")));
  }

  std::string a_little_longer(const std::string& out) const {
    return fmt::format("train.steps={}", newest_checkpoint(out) + 20);
  }

  ToyProject project_;
};

TEST_F(StoppingTest, RandomKillsChangeNothing) {
  const RandomKey dice(0, RandomUse::kShuffle);
  for (int kill = 0; kill < 60; ++kill) {
    const int64_t before = newest_checkpoint("a");
    // Saving takes far longer than a step of this net, so most kills fall in mid-save.
    Process process = start("a", {kEndless, "train.checkpoint_every=1 step"});
    const bool in_start_up = kill % 4 == 0;
    process.run_until([&] { return in_start_up || newest_checkpoint("a") > before; });
    usleep(dice.below(kill, in_start_up ? 15'000 : 3'000));
    process.send(SIGKILL);
    ASSERT_EQ(process.wait(), -SIGKILL) << project_.read("log.err");
    ASSERT_THAT(project_.read("log.err"), ::testing::Not(HasSubstr("warning")));
  }
  EXPECT_GE(newest_checkpoint("a"), 45);
  expect_as_unbroken("a", a_little_longer("a"));
  EXPECT_EQ(run_script(project_, "ls -A -I '*.paceline' a | wc -l").out, "6\n")
      << "something was left behind";
}

TEST_F(StoppingTest, KillsAroundTheEndOfARunChangeNothing) {
  const RandomKey dice(1, RandomUse::kShuffle);
  // A run this short may end before the signal comes, so only those that it hit count.
  int hits = 0;
  for (int kill = 0; kill < 200 && hits < 10; ++kill) {
    const std::string out = std::to_string(kill);
    Process process = start(out, {"train.steps=11"});
    process.run_until([&] { return project_.has(out + "/metrics.jsonl"); });
    usleep(dice.below(kill, 4'000));
    process.send(SIGKILL);
    if (process.wait() != -SIGKILL) continue;
    ++hits;
    expect_as_unbroken(out, "train.steps=11");
  }
  EXPECT_GT(hits, 0);
}

TEST_F(StoppingTest, ASignalBeforeTrainingEndsTheProgramAtOnce) {
  // It waits for the recipe to come through a pipe, and opening the other end waits for it.
  fs::remove(project_ / "toy.toml");
  ASSERT_EQ(mkfifo((project_ / "toy.toml").c_str(), 0600), 0);
  Process process = start("a", {});
  const std::ofstream pipe(project_ / "toy.toml");
  process.send(SIGTERM);
  EXPECT_EQ(process.wait(), 75);
  EXPECT_THAT(project_.read("log.err"), HasSubstr("before training"));
}

TEST_F(StoppingTest, SignalsSaveAndExitWith75) {
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) {
    const int64_t before = newest_checkpoint("a");
    fs::remove(project_ / "log.err");
    Process process = start("a", {kEndless});
    process.run_until([&] { return project_.has("log.err") && !project_.read("log.err").empty(); });
    process.send(signal);
    process.send(signal);
    EXPECT_EQ(process.wait(), 75);
    EXPECT_GT(newest_checkpoint("a"), before);
    EXPECT_THAT(project_.read("log.out"),
                AllOf(HasSubstr(R"("stop_reason":"interrupted")"),
                      HasSubstr(fmt::format(R"("steps":{},)", newest_checkpoint("a")))));
  }
  EXPECT_THAT(run_script(project_, "paceline eval a data").err, HasSubstr("--resume"));
  expect_as_unbroken("a", a_little_longer("a"));
}

TEST_F(StoppingTest, TheTimeLimitSavesAndExitsWith75) {
  const Outcome outcome = run_script(
      project_, "paceline train toy.toml --data data --out a --epochs 1000000 --time-limit 0.01s");
  EXPECT_EQ(outcome.status, 75);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("time limit"), HasSubstr("--resume")));
  EXPECT_GT(newest_checkpoint("a"), 0);
}

TEST_F(StoppingTest, TwoRunsCannotShareAFolder) {
  Process first = start("a", {kEndless, "train.checkpoint_every=0.01 s"}, "first");
  first.run_until([&] { return newest_checkpoint("a") > 0; });
  EXPECT_EQ(start("a", {kEndless}).wait(), 2);
  EXPECT_THAT(project_.read("log.err"), HasSubstr("in use by another run"));
}

TEST_F(StoppingTest, AFullDiskCostsNoGoodFile) {
  // The shell's limit is in blocks of 512 bytes. A model of this width fits, and no checkpoint.
  const std::string train =
      "paceline train toy.toml --data data --set model.layers.0.filters=300 --out a --resume ";
  const std::string limited = "ulimit -f 120; " + train;
  ASSERT_EQ(run_script(project_, train + "--time-limit 1e-9").status, 75);
  const std::string name = fmt::format("checkpoint-{}.safetensors", newest_checkpoint("a"));
  const std::string good = project_.read("a/" + name);

  const Outcome stopped = run_script(project_, limited + "--time-limit 1e-9");
  EXPECT_EQ(stopped.status, 1);
  EXPECT_THAT(stopped.err, HasSubstr("error: cannot write a/checkpoint-"));

  const Outcome finished = run_script(project_, limited + "--set 'train.checkpoint_every=1 step'");
  EXPECT_EQ(finished.status, 0);
  EXPECT_THAT(finished.err, AllOf(HasSubstr("warning: cannot write a/checkpoint-"),
                                  HasSubstr("the run goes on")));
  EXPECT_TRUE(project_.read("a/" + name) == good);
  EXPECT_EQ(run_script(project_, "ls -A -I '*.paceline' a").out,
            name + "\nmetrics.jsonl\nmodel.safetensors\nrecipe.toml\nreport.html\n");
}

}  // namespace
}  // namespace paceline::testing
