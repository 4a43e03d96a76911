#include "recipes.h"

namespace paceline::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

TEST(Overrides, TakeTomlValuesAndBareWords) {
  const Settings read =
      parse("[train]\nepochs = 2",
            {"train.epochs=3", "train.epochs = 4", "optimizer.type=adam",
             "optimizer.betas=[0.5, 0.25]", "optimizer.betas.1=.75", "schedule={type='linear'}"});
  EXPECT_EQ(read.train.epochs, 4);
  EXPECT_EQ(read.optimizer.betas, (std::array{0.5, 0.75}));
  EXPECT_EQ(read.schedule.type, ScheduleType::kLinear);
  for (const std::string name :
       {"a b/c=d", "2024", "2024-01-05", "1#2", "true", "c:\\x", "é", "1\nx=2"}) {
    EXPECT_EQ(parse("", {"data.source=" + name}).data.source, name);
  }
  EXPECT_EQ(parse("", {"data.source=\"[x]\""}).data.source, "[x]");
}

TEST(Overrides, ReachIntoLayers) {
  for (const std::string assignment : {"model.layers.0.units=8", "model.layers[0].units=8"}) {
    const Layer layer = parse("", {assignment}).model.layers.at(0);
    EXPECT_EQ(layer.outputs, 8);
    EXPECT_EQ(layer.origin, "net.toml:2, --set " + assignment);
  }
}

TEST(Overrides, ErrorsQuoteTheOverride) {
  const std::pair<std::string, const char*> cases[] = {
      {"train.epochs", "expected KEY=VALUE"},
      {"train..epochs=1", "expected KEY=VALUE"},
      {"train.epoch=1", "did you mean train.epochs?"},
      {"epochs=1", "did you mean train.epochs?"},
      {"train.epochs=many", "not \"many\""},
      {"train.epochs=", "must be an integer"},
      {"model.layers.1.units=1", "has 1 items, numbered from 0, and no item 1"},
      {"model.layers.0.units.x=1", "units is 10, which has no part x"},
      {"optimizer.betas=[0.9,", "not valid TOML"},
      {"data.source=\xFF", "utf-8"}};
  for (const auto& [assignment, message] : cases) {
    EXPECT_THAT(error_of("", {assignment}),
                AllOf(HasSubstr("--set " + assignment), HasSubstr(message)));
  }
}

TEST(Overrides, EpochsReplaceTheFilesSteps) {
  const std::string recipe = "[train]\nepochs = 2\nsteps = 5";
  EXPECT_EQ(parse(recipe).train.steps, 5);
  EXPECT_EQ(parse(recipe, {"train.epochs=3"}).train, (TrainSettings{.epochs = 3}));
  EXPECT_EQ(parse(recipe, {"train.steps=7", "train.epochs=3"}).train.steps, 7);
}

TEST(Overrides, ANewTypeDropsTheFilesForeignKeysAloud) {
  const std::string recipe = "[optimizer]\nlearning_rate = 0.5\nmomentum = 0.9";
  ::testing::internal::CaptureStderr();
  const Settings read = parse(recipe, {"optimizer.type=adam"});
  EXPECT_THAT(
      ::testing::internal::GetCapturedStderr(),
      HasSubstr("net.toml:5: optimizer.momentum does not apply to type \"adam\" and is dropped"));
  EXPECT_EQ(read.optimizer,
            (OptimizerSettings{.type = OptimizerType::kAdam, .learning_rate = 0.5}));
  EXPECT_THAT(error_of(recipe, {"optimizer.type=adam", "optimizer.momentum=0.5"}),
              HasSubstr("--set optimizer.momentum=0.5: optimizer.momentum does not apply"));
}

}  // namespace
}  // namespace paceline::testing
