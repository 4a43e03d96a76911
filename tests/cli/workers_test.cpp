// Trains with real processes under MPI, and breaks them.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "cli/program.h"
#include "paceline/error.h"
#include "paceline/parallel.h"
#include "support/run_files.h"

namespace paceline::testing {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

const std::string kTrain = "train toy.toml --data data --json --set data.validation=31 ";
/// A net with a gradient that is large enough to travel early.
const std::string kWide =
    "--epochs 1 --set optimizer.learning_rate=0.01 --set "
    "'model.layers=[{type=\"conv\",filters=8,kernel=3},{type=\"tanh\"},"
    "{type=\"dense\",units=1100},{type=\"dropout\"},{type=\"dense\",units=3}]' ";
constexpr const char* kEndless = "--epochs=1000000";

class WorkersTest : public ::testing::Test {
 protected:
  void SetUp() override {
    // MPI libraries free nothing at exit.
    setenv("ASAN_OPTIONS", "detect_leaks=0", 1);
    try {
      launcher_ = mpi_launcher();
    } catch (const InputError&) {
      GTEST_SKIP() << "built without MPI";
    }
  }

  void TearDown() override { EXPECT_THAT(processes(), IsEmpty()) << "processes were left behind"; }

  /// Those that work in this test's folder, and so were started by it.
  std::vector<pid_t> processes() const {
    std::vector<pid_t> found;
    for (const fs::path& process : fs::directory_iterator("/proc")) {
      std::error_code gone;
      if (fs::read_symlink(process / "cwd", gone) == project_.path())
        found.push_back(std::stoi(process.filename()));
    }
    return found;
  }

  pid_t worker(int rank) const {
    for (const pid_t id : processes()) {
      std::ifstream variables(fmt::format("/proc/{}/environ", id));
      for (std::string entry; std::getline(variables, entry, '\0');) {
        if (entry == fmt::format("PMIX_RANK={}", rank) || entry == fmt::format("PMI_RANK={}", rank))
          return id;
      }
    }
    throw std::runtime_error("no such worker is running");
  }

  void await_no_processes() const {
    for (int tries = 0; tries < 3000 && !processes().empty(); ++tries) usleep(10'000);
  }

  json result_of(const std::string& flags) const {
    const Outcome outcome = run_script(project_, "paceline " + kTrain + flags);
    EXPECT_EQ(outcome.status, 0) << flags << "\n" << outcome.err;
    return json::parse(outcome.out);
  }

  /// As users of a cluster start it. `programs` is such as "-n 2 PROGRAM ...".
  Outcome launch(const std::string& programs) const {
    return run_script(project_,
                      "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "
                      "OMPI_MCA_rmaps_base_oversubscribe=1 "
                      "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe " +
                          launcher_ + " " + programs);
  }

  /// Two workers whose commands differ in their last word. Debian 13's mpirun crashes on the colon
  /// that is meant for this.
  Outcome launch_unlike(const std::string& start, const std::string& first,
                        const std::string& second) {
    project_.write("worker.sh",
                   R"sh(last=$1; [ "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}" = 0 ] || last=$2
shift 2; exec "$@" "$last")sh");
    return launch("-n 2 sh worker.sh " + first + " " + second + " " + program_ + " " + start);
  }

  Process start(std::vector<std::string> flags) const {
    flags.insert(flags.begin(), {"train", "toy.toml", "--data=data", "--out=a", "--resume",
                                 "--json", "--set=train.checkpoint_every=20 steps"});
    return {project_, "log", flags};
  }

  void await_checkpoint(Process& process) const {
    const int64_t before = newest_checkpoint(project_ / "a");
    process.run_until([&] { return newest_checkpoint(project_ / "a") > before; });
  }

  static void expect_same_to_rounding(const json& result, const json& alone) {
    EXPECT_NEAR(result.at("train_loss"), alone.at("train_loss"), 1e-5);
    for (const char* split : {"validation", "test"}) {
      EXPECT_EQ(result.at(split).at("confusion"), alone.at(split).at("confusion"));
      EXPECT_NEAR(result.at(split).at("loss"), alone.at(split).at("loss"), 1e-5);
    }
  }

  ToyProject project_;
  std::string launcher_;
  std::string program_ = PACELINE_PROGRAM;
};

TEST_F(WorkersTest, AllReduceGivesOneWorkersResultAndOneReport) {
  // The batches of 13 and the last one of 2 leave uneven shares, and a worker with none.
  const std::string flags = "--batch-size 13 --set 'train.confusion_every=1 epoch' ";
  const json alone = result_of(flags + "--out alone");
  const Outcome outcome = run_script(project_, "paceline " + kTrain + flags + "--workers 3");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const json result = json::parse(outcome.out);
  expect_same_to_rounding(result, alone);
  EXPECT_EQ(result.at("run_dir"), "runs/toy-1");
  EXPECT_EQ(result.at("parallel").at("workers"), 3);
  EXPECT_EQ(outcome.err.find("epoch 4/4"), outcome.err.rfind("epoch 4/4"));
  EXPECT_EQ(
      run_script(project_, "grep confusion runs/toy-1/metrics.jsonl | cut -d'\"' -f11-12").out,
      run_script(project_, "grep confusion alone/metrics.jsonl | cut -d'\"' -f11-12").out);
}

TEST_F(WorkersTest, LargeGradientsAndPipelinesGiveItToo) {
  const json alone = result_of(kWide);
  expect_same_to_rounding(result_of(kWide + "--workers 2"), alone);
  expect_same_to_rounding(result_of(kWide + "--workers 4 --stages 2"), alone);
}

TEST_F(WorkersTest, RealWorkersComputeWhatSimulatedOnesDo) {
  // The sum of two is the same in either order, so the bytes are too.
  for (const std::string keys :
       {"staleness=1", "one_bit=true", R"(strategy="elastic",period=3)",
        R"(strategy="block_momentum",period=3)",
        R"(strategy="parameter_server",sync="hard",mode="send_broadcast")"}) {
    const std::string flags = "--workers 2 --threads 1 --set 'parallel={" + keys + "}' ";
    const std::string real = result_of(flags).at("run_dir");
    const json simulated = result_of(flags + "--simulate");
    EXPECT_TRUE(
        have_same_model(project_ / real, project_ / simulated.at("run_dir").get<std::string>()))
        << keys;
    EXPECT_GT(simulated.at("parallel").at("simulated_step").at("bytes"), 0);
  }
}

TEST_F(WorkersTest, AnAsynchronousServerUsesEachSampleOnce) {
  const json result =
      result_of("--workers 3 --set parallel.strategy=parameter_server --set parallel.sync=async");
  int gradients = 0;
  for (const int count : result.at("parallel").at("staleness").at("histogram")) gradients += count;
  EXPECT_EQ(gradients, 3 * result.at("steps").get<int>());
  EXPECT_EQ(result.at("samples"), 4 * 119);
  EXPECT_GT(result.at("test").at("accuracy"), 0.9);
}

TEST_F(WorkersTest, ALostWorkerIsReplacedAndChangesNothing) {
  const std::vector<std::string> flags{"--workers=2", "--set=parallel.strategy=block_momentum",
                                       "--set=parallel.period=7", "--worker-timeout=1"};
  const auto with = [&](const std::vector<std::string>& more) {
    std::vector<std::string> all = flags;
    all.insert(all.end(), more.begin(), more.end());
    return all;
  };
  Process process = start(with({kEndless, "--restarts=1"}));
  await_checkpoint(process);
  kill(worker(0), SIGKILL);
  process.run_until(
      [&] { return project_.read("log.err").find("resuming after") != std::string::npos; });
  kill(worker(1), SIGSTOP);
  EXPECT_EQ(process.wait(), 1);
  EXPECT_THAT(
      project_.read("log.err"),
      AllOf(::testing::ContainsRegex("rank 0 .*signal 9|EXIT CODE: 9"), HasSubstr("restart 1 of 1"),
            HasSubstr("worker 1 has been silent for 1 s"), HasSubstr("--resume --out a")));

  const std::string length =
      fmt::format("--set=train.steps={}", newest_checkpoint(project_ / "a") + 30);
  ASSERT_EQ(start(with({length})).wait(), 0);
  fs::rename(project_ / "a", project_ / "broken");
  ASSERT_EQ(start(with({length})).wait(), 0);
  EXPECT_TRUE(have_same_model(project_ / "a", project_ / "broken"));
  EXPECT_EQ(metrics_without_times(project_ / "a"), metrics_without_times(project_ / "broken"));
}

TEST_F(WorkersTest, ASignalToTheSupervisorOrToOneWorkerStopsAll) {
  for (const bool to_worker : {false, true}) {
    Process process = start({"--workers=3", kEndless});
    await_checkpoint(process);
    kill(to_worker ? worker(2) : process.id(), SIGTERM);
    EXPECT_EQ(process.wait(), 75) << project_.read("log.err");
    EXPECT_EQ(json::parse(project_.read("log.out")).at("steps"), newest_checkpoint(project_ / "a"));
  }
}

TEST_F(WorkersTest, WorkersDoNotOutliveTheirSupervisor) {
  Process process = start({"--workers=2", kEndless});
  await_checkpoint(process);
  process.send(SIGKILL);
  process.wait();
  await_no_processes();
}

TEST_F(WorkersTest, TheSupervisorDoesNotWaitForAChildThatItInherited) {
  EXPECT_EQ(run_script(project_,
                       "bash -c 'exec " + program_ + " " + kTrain + "--workers 2 > >(cat >log)'")
                .status,
            0);
  await_no_processes();
}

TEST_F(WorkersTest, AnErrorIsGivenOnceAndNotRetried) {
  const Outcome diverged =
      run_script(project_, "paceline " + kTrain + "--workers 3 --set optimizer.learning_rate=1e30");
  EXPECT_EQ(diverged.status, 1);
  EXPECT_THAT(diverged.err, AllOf(HasSubstr("diverged"), Not(HasSubstr("restart"))));
  const Outcome refused =
      run_script(project_, "paceline train toy.toml --data nowhere --workers 2 --out b");
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("nowhere"));
  EXPECT_FALSE(project_.has("b"));
}

TEST_F(WorkersTest, AWorkerThatLacksTheDataOrHasOtherDataIsNamed) {
  const auto second_reading = [&](const std::string& data) {
    const Outcome outcome = launch_unlike("train toy.toml --data", "data", data);
    EXPECT_NE(outcome.status, 0);
    await_no_processes();
    return outcome.err;
  };
  EXPECT_THAT(second_reading("nowhere"), HasSubstr("error: worker 1: nowhere is neither"));
  run_script(project_, "mkdir other && cp data/train* other");
  EXPECT_THAT(second_reading("other"), HasSubstr("worker 1: it differs from worker 0 in its test"));
  run_script(project_, "cp data/t10k* other");
  write_toy_split(project_, "other/train", 149);
  EXPECT_THAT(second_reading("other"),
              HasSubstr("error: worker 1: it differs from worker 0 in its training"));
}

TEST_F(WorkersTest, AWorkerThatIsStuckWhileItsHeartBeatsIsNamed) {
  run_script(project_, "mkfifo never");
  const Outcome outcome =
      launch_unlike("train --data data --worker-timeout 0.2", "toy.toml", "never");
  EXPECT_NE(outcome.status, 0);
  // On a busy machine, so short a timeout may run out first.
  EXPECT_THAT(outcome.err,
              ::testing::ContainsRegex("worker 1 has kept the others waiting|has been silent"));
  await_no_processes();
}

TEST_F(WorkersTest, AnotherMpisLauncherIsRefused) {
  const Outcome outcome = run_script(project_, "SLURM_STEP_NUM_TASKS=2 paceline " + kTrain);
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("the launcher started 2 processes, but MPI joined 1"));
  await_no_processes();
}

TEST_F(WorkersTest, TwoHostsTrainOverTcpUntilTheirLinkIsCut) {
  const std::string hosts = PACELINE_SOURCE_DIR "/scripts/two-hosts ";
  if (run_script(project_, launcher_ + " --version | grep Open && " + hosts + "true").status != 0)
    GTEST_SKIP() << "needs Open MPI and network namespaces";
  // Only between hosts do sums go on in the background.
  const std::string train = hosts + program_ + " " + kTrain;
  for (const std::string& flags : {kWide, std::string("--set parallel.staleness=1")}) {
    const Outcome whole = run_script(project_, train + flags);
    ASSERT_EQ(whole.status, 0) << whole.err;
    expect_same_to_rounding(json::parse(whole.out), result_of(flags));
  }

  const Outcome cut = run_script(project_, hosts + "--cut-once a/metrics.jsonl " + program_ + " " +
                                               kTrain + "--out a --worker-timeout 1 " + kEndless);
  EXPECT_NE(cut.status, 0);
  EXPECT_THAT(cut.err, HasSubstr("has been silent for 1 s, so it hangs or its link is down"));
  await_no_processes();
}

}  // namespace
}  // namespace paceline::testing
