#include <gmock/gmock.h>

#include <filesystem>

#include "model/model_file.h"
#include "paceline/paceline.h"
#include "support/input_error.h"
#include "support/run_files.h"
#include "support/toy_project.h"

namespace paceline::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::UnorderedElementsAre;
using Overrides = std::vector<std::string>;

class ResumeTest : public ::testing::Test {
 protected:
  TrainResult run(const std::string& out, const Overrides& overrides = {},
                  TrainOptions options = {}) {
    RecipeSource recipe{project_ / "toy.toml", kStatefulRun, data_};
    recipe.overrides.insert(recipe.overrides.end(), overrides.begin(), overrides.end());
    options.out = project_ / out;
    options.resume = true;
    options.compute.workers = workers_;
    return train(recipe, options);
  }

  /// Stops at the first chance from `step` on.
  TrainResult run_until(int64_t step, const std::string& out, const Overrides& overrides = {}) {
    int64_t now = 0;
    return run(out, overrides,
               {.on_progress = [&](const Progress& progress) { now = progress.step; },
                .should_stop = [&] { return now >= step; }});
  }

  std::string refusal_of(const std::string& out, const Overrides& overrides = {}) {
    return input_error_of([&] { run(out, overrides); });
  }

  void expect_same_run(const std::string& one, const std::string& other) const {
    EXPECT_TRUE(have_same_model(project_ / one, project_ / other));
    EXPECT_EQ(metrics_without_times(project_ / one), metrics_without_times(project_ / other));
  }

  std::vector<std::string> files_of(const std::string& out) const {
    std::vector<std::string> names;
    for (const fs::path& file : fs::directory_iterator(project_ / out))
      if (file.extension() != ".paceline") names.push_back(file.filename());
    return names;
  }

  void damage(const std::string& name) const {
    std::string content = project_.read(name);
    content[content.size() - 9] ^= 1;
    project_.write(name, content);
  }

  ToyProject project_;
  Workers workers_;
  std::string data_ = project_ / "data";
};

TEST_F(ResumeTest, ARunStoppedAfterEveryStepEndsLikeAnUnbrokenOne) {
  const Overrides stopping{"train.epochs=99", "early_stopping.patience=7 steps"};
  const TrainResult whole = run("whole", stopping);
  ASSERT_EQ(whole.stop_reason, StopReason::kPatience);
  ASSERT_LT(whole.best_step, whole.steps);

  Overrides stepwise = stopping;
  stepwise.emplace_back("train.checkpoint_every=1 step");
  for (int64_t step = 1; step < whole.steps; ++step) {
    const TrainResult part = run("parts", stepwise, {.time_limit_seconds = 0});
    ASSERT_EQ(part.steps, step);
    ASSERT_EQ(part.stop_reason, StopReason::kTimeLimit);
    ASSERT_FALSE(part.test || project_.has("parts/model.safetensors"));
  }
  const TrainResult last = run("parts", stopping);
  EXPECT_EQ(last.steps, whole.steps);
  EXPECT_EQ(last.best_step, whole.best_step);
  EXPECT_EQ(last.train_loss, whole.train_loss);
  expect_same_run("whole", "parts");
}

TEST_F(ResumeTest, EachSamplerAndScheduleGoesOnWhereItWas) {
  const std::pair<std::string, std::string> cases[] = {
      {"uniform", "one_cycle"}, {"balanced", "cosine"}, {"in_order", "exponential"}};
  for (const auto& [sampler, schedule] : cases) {
    const Overrides overrides{"data.sampler=" + sampler,
                              "schedule={warmup=0.2,type='" + schedule + "'}"};
    run(sampler + " whole", overrides);
    run_until(12, sampler, overrides);
    run(sampler, overrides);
    expect_same_run(sampler + " whole", sampler);
  }
}

TEST_F(ResumeTest, ALongerRunIsAnnouncedAndKeepsTheEarlierModel) {
  run("a", {"train.keep=last", "train.epochs=1"});
  const std::string earlier = project_.read("a/model.safetensors");
  ::testing::internal::CaptureStderr();
  run("a", {"train.keep=last", "train.epochs=2"});
  EXPECT_THAT(::testing::internal::GetCapturedStderr(),
              HasSubstr("train.epochs was 1, and is now 2"));
  run("a", {"train.keep=last", "train.epochs=2"});
  EXPECT_TRUE(project_.read("a/earlier-model-1.safetensors") == earlier);
  EXPECT_FALSE(project_.has("a/earlier-model-2.safetensors"));
}

TEST_F(ResumeTest, EachSynchronousStrategyKeepsItsState) {
  workers_ = {.count = 3, .simulate = true};
  for (const std::string keys :
       {"", "staleness=1", "one_bit=true,warm_start='1 epoch'", "strategy='elastic',period=4",
        "strategy='block_momentum',period=4", "strategy='parameter_server',sync='hard'",
        "micro_batches=3"}) {
    SCOPED_TRACE(keys);
    workers_.stages = keys.starts_with("micro") ? 3 : 1;
    const Overrides overrides{"parallel={" + keys + "}"};
    run("whole " + keys, overrides);
    for (const int step : {5, 14}) run_until(step, "parts " + keys, overrides);
    run("parts " + keys, overrides);
    expect_same_run("whole " + keys, "parts " + keys);
  }
}

TEST_F(ResumeTest, ALateGradientKeepsTheRateOfItsOwnBatch) {
  // The gradient of the first step, of 16 samples, is applied in the second, of 7.
  const Overrides late{"optimizer={learning_rate=0.01,per_sample=true}", "train.keep=last",
                       "data.validation=127", "parallel.staleness=1", "train.steps=2"};
  Overrides prompt = late;
  prompt.insert(prompt.end(), {"parallel.staleness=0", "train.steps=1"});
  workers_ = {.count = 2, .simulate = true};
  Overrides stepwise = late;
  stepwise.emplace_back("train.checkpoint_every=1 step");
  run_until(1, "late", stepwise);
  workers_.count = 3;
  run("late", late);
  run("prompt", prompt);
  EXPECT_THAT(load_model(project_ / "late").weights.at("6.bias").values,
              ::testing::Pointwise(::testing::FloatNear(1e-6F),
                                   load_model(project_ / "prompt").weights.at("6.bias").values));
}

TEST_F(ResumeTest, AnAsynchronousServerRepeatsWhenSimulatedAndGoesOnFromItsState) {
  workers_ = {.count = 3, .simulate = true};
  const Overrides overrides{"parallel={strategy='parameter_server',sync='async'}"};
  const TrainResult whole = run("a", overrides);
  run("b", overrides);
  expect_same_run("a", "b");
  run_until(14, "c", overrides);
  const TrainResult resumed = run("c", overrides);
  EXPECT_EQ(resumed.parallel.value().staleness.value().histogram,
            whole.parallel.value().staleness.value().histogram);
  EXPECT_NEAR(resumed.test.value().loss, whole.test.value().loss, 0.01);
}

TEST_F(ResumeTest, OnlyAllReduceGoesOnWithAnotherCountOfWorkers) {
  const Overrides plain{"optimizer={learning_rate=0.05,momentum=0.5}", "schedule={}"};
  const TrainResult alone = run("alone", plain);
  for (const int count : {3, 1, 4}) {
    workers_ = {.count = count, .simulate = true};
    run("a", plain, {.time_limit_seconds = 0});
  }
  const TrainResult resumed = run("a", plain);
  EXPECT_NEAR(resumed.test.value().loss, alone.test.value().loss, 1e-5);
  EXPECT_EQ(resumed.validation.value().confusion, alone.validation.value().confusion);

  run_until(3, "b", {"parallel.strategy=elastic"});
  workers_.count = 2;
  EXPECT_THAT(refusal_of("b", {"parallel.strategy=elastic"}), HasSubstr("of 4 workers, not 2"));
}

TEST_F(ResumeTest, EachOptimizerKeepsItsState) {
  for (const std::string optimizer :
       {"type='sgd',momentum={1=0,2=0.9}", "type='adagrad'", "type='adadelta'"}) {
    const Overrides overrides{"optimizer={" + optimizer + "}"};
    run(optimizer + " whole", overrides);
    EXPECT_EQ(run_until(12, optimizer, overrides).stop_reason, StopReason::kInterrupted);
    run(optimizer, overrides);
    expect_same_run(optimizer + " whole", optimizer);
  }
}

TEST_F(ResumeTest, AFinishedRunGoesOnLikeALongerOneAndOtherwiseStaysAsItIs) {
  // The end of a run, here in mid-epoch, has a validation and lines of its own.
  run("long", {"train.steps=250"});
  run("short", {"train.steps=11"});
  run("short", {"train.steps=203"});
  run("short", {"train.steps=250"});
  expect_same_run("long", "short");
  const std::string metrics = project_.read("short/metrics.jsonl");
  EXPECT_EQ(run("short", {"train.steps=250"}).stop_reason, StopReason::kSteps);
  EXPECT_EQ(project_.read("short/metrics.jsonl"), metrics);
  EXPECT_THAT(refusal_of("short", {"train.steps=100"}), HasSubstr("at step 250"));
  expect_same_run("long", "short");
}

TEST_F(ResumeTest, KeepsTwoCheckpointsAndFallsBackOnTheOlder) {
  const Overrides often{"train.checkpoint_every=4 steps"};
  run("whole");
  run_until(12, "a", often);
  EXPECT_THAT(files_of("a"),
              UnorderedElementsAre("recipe.toml", "metrics.jsonl", "report.html",
                                   "checkpoint-8.safetensors", "checkpoint-12.safetensors"));
  damage("a/checkpoint-12.safetensors");
  ::testing::internal::CaptureStderr();
  run_until(15, "a");
  EXPECT_THAT(::testing::internal::GetCapturedStderr(),
              AllOf(HasSubstr("checkpoint-12"), HasSubstr("damaged")));
  EXPECT_THAT(files_of("a"),
              UnorderedElementsAre("recipe.toml", "metrics.jsonl", "report.html",
                                   "checkpoint-8.safetensors", "checkpoint-15.safetensors"));
  run("a");
  expect_same_run("whole", "a");
}

TEST_F(ResumeTest, RefusesToStartOverDamagedCheckpoints) {
  run_until(3, "a");
  const std::string metrics = project_.read("a/metrics.jsonl");
  fs::resize_file(project_ / "a/checkpoint-3.safetensors", 1000);
  EXPECT_THAT(refusal_of("a"), AllOf(HasSubstr("checkpoint-3"), HasSubstr("truncated")));
  EXPECT_EQ(project_.read("a/metrics.jsonl"), metrics);
}

TEST_F(ResumeTest, RefusesANewerFormatAndAStateOutOfRange) {
  run_until(3, "a", {"train.checkpoint_every=1 step"});
  const fs::path file = project_ / "a/checkpoint-3.safetensors";
  const StoredModel sound = load_model(file);
  const auto refusal_with = [&](const std::string& old_text, const std::string& new_text) {
    StoredModel changed = sound;
    std::string& text = changed.checkpoint.value().text;
    text.replace(text.rfind(old_text), old_text.size(), new_text);
    write_atomically(file, encode_model(changed));
    return refusal_of("a");
  };
  EXPECT_THAT(refusal_with(R"("format":2)", R"("format":3)"), HasSubstr("newer Paceline"));
  EXPECT_THAT(refusal_with(R"("cursor":48)", R"("cursor":480)"), HasSubstr("does not fit"));
}

TEST_F(ResumeTest, NamesWhatDiffersAndChangesNothing) {
  run_until(3, "a");
  const std::string recipe = project_.read("a/recipe.toml");
  EXPECT_THAT(refusal_of("a", {"model.layers.0.filters=5"}),
              HasSubstr("model.layers.0.filters was 4, and is now 5"));
  EXPECT_THAT(refusal_of("a", {"seed=1"}), HasSubstr("seed was 0, and is now 1"));
  for (const std::string part : {"images-idx3", "labels-idx1"}) {
    const std::string name = "data/train-" + part + "-ubyte";
    const std::string sound = project_.read(name);
    project_.write(name, sound.substr(0, sound.size() - 1) + '\3');
    EXPECT_THAT(refusal_of("a"),
                HasSubstr(part[0] == 'i' ? "training samples were" : "training labels were"));
    project_.write(name, sound);
  }
  EXPECT_EQ(project_.read("a/recipe.toml"), recipe);
}

TEST_F(ResumeTest, DataAndRunMayMoveAndTheStartingWeightsMayBeGone) {
  run("start", {"train.epochs=1"});
  run("whole", {}, {.init = project_ / "start"});
  run("a", {}, {.init = project_ / "start", .time_limit_seconds = 0});
  fs::remove_all(project_ / "start");
  fs::rename(project_ / "a", project_ / "b");
  fs::rename(data_, project_ / "moved");
  data_ = project_ / "moved";
  run("b", {}, {.init = project_ / "start"});
  expect_same_run("whole", "b");
}

TEST_F(ResumeTest, ACheckpointServesAsAModel) {
  const TrainResult result = run("a", {"train.keep=last"});
  Model model(project_ / fmt::format("a/checkpoint-{}.safetensors", result.steps));
  EXPECT_NEAR(model.evaluate(data_).loss, result.test.value().loss, 1e-6);
}

}  // namespace
}  // namespace paceline::testing
