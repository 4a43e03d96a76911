// Runs the real program, as users do.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "cli/program.h"

namespace paceline::testing {
namespace {

using nlohmann::json;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

const std::string kTrain = "paceline train toy.toml --data data ";

std::vector<std::string> split(const std::string& text, char separator = '\n') {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

class CommandsTest : public ::testing::Test {
 protected:
  Outcome succeed(const std::string& script) {
    Outcome outcome = run_script(project_, script);
    EXPECT_EQ(outcome.status, 0) << script << "\n" << outcome.err;
    return outcome;
  }

  json result_of(const std::string& command) {
    return json::parse(succeed(command + " --json").out);
  }

  /// Returns standard error.
  std::string fail_with(int status, const std::string& script) {
    const Outcome outcome = run_script(project_, script);
    EXPECT_EQ(outcome.status, status) << script << "\n" << outcome.err;
    EXPECT_EQ(outcome.out, "") << script;
    return outcome.err;
  }

  /// One message, before training, that leaves nothing in the way of the corrected call.
  std::string refusal_of(const std::string& command) {
    std::string message = fail_with(2, command);
    EXPECT_THAT(split(message), ElementsAre(StartsWith("error: "))) << command;
    EXPECT_FALSE(project_.has("runs/toy-1")) << command;
    return message;
  }

  std::vector<json> metrics_without_times(const std::string& run) const {
    std::vector<json> lines;
    for (const std::string& line : split(project_.read(run + "/metrics.jsonl"))) {
      lines.push_back(json::parse(line));
      lines.back().erase("train_seconds");
    }
    return lines;
  }

  ToyProject project_;
};

TEST_F(CommandsTest, PrintsVersionAndHelp) {
  EXPECT_THAT(succeed("paceline --version").out, ::testing::MatchesRegex("paceline [0-9.]+\n"));
  EXPECT_THAT(succeed("paceline --help").out, HasSubstr("predict"));
  EXPECT_THAT(succeed("paceline train --help").out, HasSubstr("--set KEY=VALUE"));
  EXPECT_THAT(fail_with(2, "paceline"), HasSubstr("a command is needed"));
}

TEST_F(CommandsTest, TrainPrintsASummaryAndLogsPlainLines) {
  const Outcome outcome = succeed(kTrain);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("runs/toy-1"), HasSubstr("accuracy 100.00%"),
                                 HasSubstr("  5   0  10   0  100.0%\n")));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("epoch 4/4  loss"), Not(HasSubstr("\r"))));
  EXPECT_THAT(succeed("ls -A runs/toy-1").out,
              ::testing::MatchesRegex(
                  "checkpoint-40.safetensors\nevents.out.tfevents.[0-9]+.paceline\nmetrics."
                  "jsonl\nmodel.safetensors\nrecipe.toml\nreport.html\n"));
  EXPECT_EQ(succeed(kTrain + "--quiet").err, "");
  EXPECT_TRUE(project_.has("runs/toy-2/model.safetensors"));
}

TEST_F(CommandsTest, EachComponentHasItsOwnLogLevel) {
  const std::string log =
      succeed(kTrain + "--simulate --workers 2 --log warning,parallel=debug").err;
  EXPECT_THAT(log, AllOf(HasSubstr("[parallel of worker 1] "), Not(HasSubstr("epoch 4/4"))));
}

TEST_F(CommandsTest, TrainReportsJson) {
  const json plain = result_of(kTrain + "--epochs 2 --batch-size 100 --out a");
  EXPECT_EQ(plain.at("run_dir"), "a");
  EXPECT_EQ(plain.at("steps"), 4);
  EXPECT_EQ(plain.at("samples"), 300);
  EXPECT_EQ(plain.at("stop_reason"), "epochs");
  EXPECT_GT(plain.at("train_seconds"), 0);
  EXPECT_EQ(plain.at("train_loss"), metrics_without_times("a").back().at("train_loss"));
  EXPECT_EQ(plain.at("test").at("samples"), 30);
  EXPECT_FALSE(plain.contains("validation") || plain.contains("best_step"));

  const json held = result_of(
      "paceline train --set train.steps=3 --set data.validation=15 toy.toml "
      "--data data/train-images-idx3-ubyte");
  EXPECT_EQ(held.at("stop_reason"), "steps");
  EXPECT_EQ(held.at("best_step"), 3);
  EXPECT_EQ(held.at("validation").at("samples"), 15);
}

TEST_F(CommandsTest, TheSameCommandAndTheResolvedRecipeGiveTheSameBytes) {
  succeed(kTrain + "--set seed=3 --set data.validation=0.1 --out a");
  succeed(kTrain + "--set seed=3 --set data.validation=0.1 --out b");
  succeed("cd a && paceline train recipe.toml --out ../c");
  succeed(kTrain + "--set seed=4 --set data.validation=0.1 --out d");
  const std::string model = project_.read("a/model.safetensors");
  EXPECT_TRUE(project_.read("b/model.safetensors") == model);
  EXPECT_TRUE(project_.read("c/model.safetensors") == model);
  EXPECT_FALSE(project_.read("d/model.safetensors") == model);
  EXPECT_EQ(metrics_without_times("a"), metrics_without_times("b"));
  EXPECT_THAT(project_.read("a/recipe.toml"), HasSubstr("flatten"));
}

TEST_F(CommandsTest, TrainDrawsABarThatFitsTheTerminal) {
  std::vector<std::string> bars;
  for (const std::string& part : split(run_on_terminal(project_, kTrain, 72), '\r')) {
    if (part.ends_with(" left")) bars.push_back(part);
  }
  ASSERT_FALSE(bars.empty());
  for (const std::string& bar : bars) EXPECT_LT(bar.size(), 72) << bar;
  EXPECT_THAT(bars.back(), AllOf(HasSubstr("#] 100%  loss "), HasSubstr(" samples/s ")));
}

TEST_F(CommandsTest, TrainNotesABatchThatItLeavesOut) {
  const Outcome outcome =
      succeed(kTrain + R"(--epochs 1 --batch-size 149 --json )" +
              R"(--set 'model.layers=[{type="dense",units=3},{type="batch_norm"}]')");
  EXPECT_THAT(outcome.err, HasSubstr("last batch is left out"));
  EXPECT_EQ(json::parse(outcome.out).at("samples"), 149);
}

TEST_F(CommandsTest, EvalNeedsOnlyTheModelFile) {
  const json trained = result_of(kTrain + "--out a").at("test");
  const json scored =
      result_of("mv a/model.safetensors m && rm -r a toy.toml && paceline eval m data");
  for (const char* key : {"samples", "accuracy", "confusion"})
    EXPECT_EQ(scored.at(key), trained.at(key));
  EXPECT_NEAR(scored.at("loss"), trained.at("loss"), 1e-6);
  EXPECT_THAT(succeed("paceline eval m data").out, StartsWith("accuracy 100.00%, loss "));
}

TEST_F(CommandsTest, EvalWarnsIfItCanOnlyScoreTheTrainingSplit) {
  succeed(kTrain + "--out a && rm data/t10k*");
  EXPECT_THAT(succeed("paceline eval a data").err, HasSubstr("its training split is used"));
  EXPECT_EQ(succeed("paceline eval a data/train-images*").err, "");
}

TEST_F(CommandsTest, PredictPrintsCsvOrJson) {
  succeed(kTrain + "--out a && cp data/t10k-images-idx3-ubyte new");
  const std::vector<std::string> lines = split(succeed("paceline predict a new data").out);
  ASSERT_EQ(lines.size(), 61);
  EXPECT_EQ(lines[0], "input,label,3,5,7");
  EXPECT_THAT(lines[2], StartsWith("new:1,5,"));
  EXPECT_THAT(lines[60], StartsWith("data:29,7,"));

  const json result = result_of("paceline predict a new data");
  EXPECT_EQ(result.at("classes"), json({"3", "5", "7"}));
  ASSERT_EQ(result.at("predictions").size(), 60);
  const json& second = result.at("predictions").at(1);
  EXPECT_EQ(second.at("input"), "new:1");
  EXPECT_EQ(second.at("label"), "5");
  EXPECT_EQ(second.at("probabilities").at(1), std::stod(split(lines[2], ',').at(3)));
}

TEST_F(CommandsTest, OddPathsStayText) {
  EXPECT_EQ(result_of(kTrain + "--out 'a\xff'").at("run_dir"), "a\uFFFD");
  project_.write("=x,\x1b\xff", project_.read("data/t10k-images-idx3-ubyte"));
  EXPECT_THAT(succeed("paceline predict a? =x*").out, HasSubstr("\n\"'=x,\\x1b\\xff:0\",3,"));
  EXPECT_EQ(result_of("paceline predict a? =x*").at("predictions").at(0).at("input"),
            "=x,\x1b\uFFFD:0");
  EXPECT_THAT(refusal_of("paceline eval '\x1b[2J' data"), HasSubstr("\\x1b[2J"));
}

TEST_F(CommandsTest, InspectsRecipesModelsAndData) {
  EXPECT_THAT(succeed("paceline inspect toy.toml --data data").out,
              AllOf(HasSubstr("learning_rate = 0.05"), HasSubstr("4x3x3"), HasSubstr("Plan ("),
                    HasSubstr("total    150    30")));
  EXPECT_THAT(succeed("paceline inspect toy.toml").out, HasSubstr("names no data"));
  EXPECT_EQ(result_of("paceline inspect data").at("data").at("splits").at(1).at("counts"),
            json({10, 10, 10}));
  succeed(kTrain + "--out a && cp a/model.safetensors m");
  const json model = result_of("paceline inspect a");
  EXPECT_EQ(model.at("network").at("parameters"), 159);
  EXPECT_EQ(model.at("classes"), json({"3", "5", "7"}));
  EXPECT_EQ(result_of("paceline inspect m"), model);
  EXPECT_THAT(refusal_of("paceline inspect a --set seed=1"), HasSubstr("a is a model"));
  EXPECT_THAT(refusal_of("paceline inspect mnst"), AllOf(HasSubstr("mnst"), HasSubstr("mnist")));
}

TEST_F(CommandsTest, NamesFindTheirDataSet) {
  std::vector<uint8_t> digits(10);
  std::iota(digits.begin(), digits.end(), 0);
  for (const char* prefix : {"sets/mnist/train", "sets/mnist/t10k"}) {
    write_idx_split(project_, prefix, {28, 28}, std::vector<uint8_t>(7840), digits);
  }
  const json both = result_of("paceline inspect mnist");
  EXPECT_TRUE(both.contains("recipe") && both.contains("data"));
  EXPECT_THAT(succeed("paceline fetch mnist").out, ::testing::EndsWith("/sets/mnist\n"));
  EXPECT_EQ(result_of("paceline fetch mnist").at("name"), "mnist");
  EXPECT_EQ(result_of("paceline train mnist").at("run_dir"), "runs/mnist-1");
  EXPECT_THAT(project_.read("runs/mnist-1/recipe.toml"), HasSubstr("source = \"mnist\""));
  EXPECT_THAT(refusal_of("paceline fetch imagenet"), HasSubstr("cifar10"));
  EXPECT_THAT(fail_with(1, "paceline fetch cifar10"), HasSubstr("cifar10"));
}

TEST_F(CommandsTest, BenchReportsSpeedAndOps) {
  const std::string bench = "paceline bench toy.toml --data data --warmup 0.01 --seconds 0.01 ";
  const json result = result_of(bench + "--threads 2");
  for (const char* key : {"samples_per_second", "steps", "warmup_steps", "peak_gflops", "loss"}) {
    EXPECT_GT(result.at(key), 0) << key;
  }
  EXPECT_EQ(result.at("threads"), 2);
  EXPECT_THAT(result.at("ops").dump(), HasSubstr("conv"));
  const std::string simd = result.at("simd");
  EXPECT_THAT(succeed(bench + "--simd " + simd).out,
              AllOf(HasSubstr("samples/s"), HasSubstr(simd)));
  EXPECT_THAT(fail_with(1, bench + "--set optimizer.learning_rate=1e30"), HasSubstr("diverged"));
  EXPECT_THAT(refusal_of("paceline bench toy.toml --seconds nan"), HasSubstr("--seconds"));
  EXPECT_FALSE(project_.has("runs"));
}

TEST_F(CommandsTest, BenchTimesPredictionOnOneWorker) {
  const std::string bench = "paceline bench toy.toml --data data --predict --warmup 0 --seconds 0 ";
  const json result = result_of(bench);
  EXPECT_GT(result.at("samples_per_second"), 0);
  EXPECT_GT(result.at("latency_seconds"), 0);
  EXPECT_THAT(succeed(bench).out, HasSubstr("one sample"));
  for (const char* workers : {"--workers 2", "--workers 2 --simulate"}) {
    EXPECT_THAT(refusal_of(bench + workers), HasSubstr("one worker"));
  }
}

TEST_F(CommandsTest, RefusesWrongCalls) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"--treads 2", "no flag --treads; did you mean --threads?"},
      {"more", "more is an argument too many"},
      {"--set data.validation=10%", "such as 0.1"},
      {"--threads 0", "from 1 to 1024"},
      {"--threads 1025", "not 1025"},
      {"--threads two", "--threads"},
      {"--batches-per-step 0", "from 1 to 4096"},
      {"--device tpu", "tpu"},
      {"--simd mmx", "mmx"},
      {"--out ''", "--out"},
      {"--epochs many", "epochs"},
      {"--init toy.toml", "not a safetensors file"},
      {"--init nowhere", "nowhere"},
      {"--resume", "needs --out"},
      {"--workers 0", "from 1 to 1024"},
      {"--workers 4 --stages 3", "Use 3 or 6 workers"},
      {"--simulate --stages 9", "can be cut into at most 4"},
      {"--simulate --workers 17 --set parallel.strategy=elastic", "at least 1 for each of the 17"},
      {"--log loud", "--log takes"},
      {"--time-limit 1:30", "such as 90s"},
      {"--set augment.shift=6", "below 6"}};
  for (const auto& wrong : cases)
    EXPECT_THAT(refusal_of(kTrain + wrong.first), HasSubstr(wrong.second));
  EXPECT_THAT(refusal_of("paceline trian"), HasSubstr("trian; did you mean train?"));
  EXPECT_THAT(refusal_of("paceline eval m"), HasSubstr("DATA"));
  EXPECT_THAT(refusal_of("paceline train toy.toml"), HasSubstr("--data"));
}

TEST_F(CommandsTest, RefusesWrongRecipes) {
  EXPECT_THAT(
      refusal_of("sed s/momentum/momentun/ toy.toml >t.toml; paceline train t.toml --data data"),
      AllOf(HasSubstr("t.toml:18"), HasSubstr("momentun"), HasSubstr("momentum")));
  EXPECT_THAT(
      refusal_of("sed 's/size = 2/size = 9/' toy.toml >t.toml; paceline train t.toml --data data"),
      AllOf(HasSubstr("t.toml:6"), HasSubstr("max_pool")));
  EXPECT_THAT(refusal_of(kTrain + R"(--set 'model.layers=[{type="dense",units=1000000},)" +
                         R"({type="dense",units=1000000},{type="dense",units=3}]')"),
              HasSubstr("of memory"));
}

TEST_F(CommandsTest, RefusesWrongDataAndThenTakesTheCorrectedCall) {
  const auto refusal_after = [&](const std::string& damage) {
    return refusal_of("rm -rf bad; cp -r data bad; (cd bad; " + damage +
                      "); paceline train toy.toml --data bad --out a");
  };
  EXPECT_THAT(refusal_after("truncate -s 1000 train-images*"), HasSubstr("train-images"));
  EXPECT_THAT(refusal_after("cp train-labels* train-images*"), HasSubstr("train-images"));
  EXPECT_THAT(refusal_after("cp t10k-labels* train-labels*"),
              AllOf(HasSubstr("150"), HasSubstr("30")));
  EXPECT_THAT(refusal_after("truncate -s 8 train-labels*; truncate -s 158 train-labels*; rm t10k*"),
              HasSubstr("at least two classes"));
  EXPECT_THAT(refusal_after("for f in t10k*; do mv $f other-$f; done"),
              HasSubstr("different data sets"));
  EXPECT_FALSE(project_.has("a"));
  succeed(kTrain + "--out a");
}

TEST_F(CommandsTest, RefusesDataThatDoesNotFitTheModel) {
  succeed(kTrain + "--out a");
  project_.write("small", idx_file({1, 5, 5}, std::vector<uint8_t>(25)));
  project_.write("floats", idx_file({1, 6, 6}, std::vector<float>(36)));
  EXPECT_THAT(refusal_of("paceline predict a data small"),
              AllOf(HasSubstr("small"), HasSubstr("6x6")));
  EXPECT_THAT(refusal_of("paceline predict a floats"), HasSubstr("byte"));
}

TEST_F(CommandsTest, ChecksTheFolderBeforeTheData) {
  EXPECT_THAT(refusal_of("paceline train toy.toml --data nowhere --out toy.toml/a"),
              HasSubstr("cannot write to the folder toy.toml/a"));
  succeed(kTrain + "--out a");
  const std::string model = project_.read("a/model.safetensors");
  EXPECT_THAT(refusal_of(kTrain + "--out a --set seed=1"), HasSubstr("already holds a run"));
  EXPECT_TRUE(project_.read("a/model.safetensors") == model);
}

TEST_F(CommandsTest, WhatWatchesValidationNeedsSomeSamplesForIt) {
  EXPECT_THAT(refusal_of(kTrain + "--set schedule.type=plateau"),
              HasSubstr("a plateau schedule needs samples"));
  EXPECT_THAT(refusal_of(kTrain + "--set early_stopping.patience=2epochs"),
              HasSubstr("early stopping needs samples"));
}

TEST_F(CommandsTest, ARunThatFailsSavesNoModel) {
  EXPECT_THAT(fail_with(1, kTrain + "--out a --set optimizer.learning_rate=1e30"),
              AllOf(HasSubstr("diverged"), HasSubstr("step"), HasSubstr("learning_rate")));
  EXPECT_THAT(fail_with(1, "ulimit -f 3; " + kTrain + "--out b --epochs 1"),
              HasSubstr("cannot write b/model.safetensors"));
  for (const std::string run : {"a", "b"}) {
    EXPECT_EQ(succeed("ls -A -I '*.paceline' -I report.html " + run).out,
              "metrics.jsonl\nrecipe.toml\n");
  }
}

TEST_F(CommandsTest, AFailedWriteOfTheResultIsAFailure) {
  EXPECT_THAT(fail_with(1, "paceline inspect data >/dev/full"), HasSubstr("standard output"));
}

}  // namespace
}  // namespace paceline::testing
