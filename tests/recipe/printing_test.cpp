#include <filesystem>

#include "recipe/names.h"
#include "recipes.h"
#include "support/property.h"

namespace paceline::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

std::string brief(const Settings& settings) {
  return print_brief_recipe(settings, {});
}

bool survives_brief_printing(const Settings& settings) {
  return without_origins(parse_recipe(brief(settings), "brief")) == without_origins(settings);
}

TEST(Printing, ShippedRecipesSurviveIt) {
  std::vector<std::string> recipes = builtin_recipe_names();
  for (const fs::path& path : fs::directory_iterator(PACELINE_SOURCE_DIR "/bench/nets")) {
    recipes.push_back(path);
  }
  ASSERT_GE(recipes.size(), 10);
  for (const std::string& name : recipes) {
    EXPECT_TRUE(survives_printing(load_recipe(name).settings)) << name;
    EXPECT_TRUE(survives_brief_printing(load_recipe(name).settings)) << name;
  }
}

TEST(Printing, GivesEachLayerALine) {
  const ModelSettings model =
      parse_model("layers = [{type='residual', layers=[{type='relu'}]}, {type='dropout'}]", "r");
  EXPECT_THAT(print_model(model), HasSubstr(R"(layers = [
  { type = "residual", layers = [
    { type = "relu" },
  ], shortcut = [] },
  { type = "dropout", rate = 0.5 },
]
)"));
  EXPECT_EQ(print_layer(model.layers[0]),
            R"({ type = "residual", layers = [{ type = "relu" }], shortcut = [] })");
}

double any_share() {
  return any_int(1, 999) / 1000.0 / any_int(1, 1 << 30);
}

Extent any_extent(int least, int most) {
  return {any_int(least, most), any_int(least, most)};
}

std::vector<Layer> any_layers(int depth) {
  using enum LayerType;
  std::vector<Layer> layers(any_int(depth == 0 ? 1 : 0, 3));
  for (Layer& layer : layers) {
    const auto type = layer.type = static_cast<LayerType>(any_int(0, static_cast<int>(kFlatten)));
    if (type == kConv || type == kDense) {
      layer.outputs = any_int(1, 1000);
      layer.bias = any_int(0, 1) == 1;
    }
    if (type == kConv || type == kMaxPool || type == kAvgPool) {
      layer.window = any_extent(2, 4);
      layer.same_padding = type == kConv && any_int(0, 1) == 1;
      layer.ceil_mode = type != kConv && any_int(0, 1) == 1;
      layer.stride = layer.same_padding ? Extent{1, 1} : any_extent(1, 2);
      layer.padding = layer.same_padding ? Extent{} : any_extent(0, 1);
    }
    if (type == kDropout) layer.rate = any_share();
    if (type == kBatchNorm) layer.eps = any_share();
    if (type == kResidual && depth < 3) {
      layer.layers = any_layers(depth + 1);
      layer.shortcut = any_layers(depth + 1);
    }
  }
  return layers;
}

TEST(Printing, AnySettingsSurviveIt) {
  expect_property(200, [] {
    Settings settings{.seed = int64_t{any_int(0, 1 << 30)} << 32};
    for (int left = any_int(0, 12); left > 0; --left) {
      settings.data.source += static_cast<char>(any_int(1, 127));
    }
    if (any_int(0, 1) == 1) settings.data.validation = any_share();
    if (any_int(0, 1) == 1) settings.train.steps = any_int(1, 1000);
    settings.optimizer.type = static_cast<OptimizerType>(any_int(0, 4));
    settings.optimizer.learning_rate = any_int(0, 1) == 1 ? any_share() : 1 / any_share();
    settings.model.layers = any_layers(0);
    RC_ASSERT(survives_printing(settings));
    RC_ASSERT(survives_brief_printing(settings));
  });
}

TEST(BriefPrinting, KeepsGeneralDefaultsThatATypeWouldReplace) {
  const Settings general = parse("");
  for (size_t optimizer = 0; optimizer < names_of(OptimizerType{}).size(); ++optimizer) {
    for (size_t schedule = 0; schedule < names_of(ScheduleType{}).size(); ++schedule) {
      Settings settings = general;
      settings.optimizer.type = static_cast<OptimizerType>(optimizer);
      settings.schedule.type = static_cast<ScheduleType>(schedule);
      if (settings.schedule.type == ScheduleType::kStep) settings.schedule.step_size = 10;
      EXPECT_TRUE(survives_brief_printing(settings)) << brief(settings);
    }
  }
}

TEST(BriefPrinting, KeepsDefaultsThatOtherKeysWouldReplace) {
  const std::vector<Overrides> cases{
      {"optimizer.per_sample=true"},
      {"optimizer.per_sample=true", "optimizer.unit_gain=false", "optimizer.momentum=1"},
      {"schedule.type=step", "schedule.milestones=[3]"},
      {"schedule.type=one_cycle"},
      {"schedule.type=one_cycle", "optimizer.momentum=0"},
      {"schedule.type=one_cycle", "optimizer.type=adam", "optimizer.betas=[0.9, 0.999]"},
      {"schedule.type=one_cycle", "optimizer.type=adam", "optimizer.betas=[0.9, 0.5]",
       "schedule.cycle_momentum=true"},
      {"schedule.type=one_cycle", "optimizer.type=adagrad", "schedule.max_momentum=0.9"}};
  for (const Overrides& overrides : cases) {
    const Settings settings = parse("", overrides);
    EXPECT_TRUE(survives_brief_printing(settings)) << brief(settings);
  }
}

TEST(BriefPrinting, LeavesOutTheOtherDefaults) {
  EXPECT_EQ(brief(parse("", {"optimizer.type=adamw", "optimizer.weight_decay=0"})), R"(
[model]
layers = [
  { type = "dense", units = 10 },
]

[optimizer]
type = "adamw"
weight_decay = 0.0
)");
}

TEST(Printing, KeysThatDescribeDataSurviveIt) {
  const Settings settings = parse(R"(class_weights = { "a \"b\"" = 2, c = 0.5 }
[data]
test = "t"
shape = [3, 4, 5]
label = "2020"
ignore = [-1, "x"]
ids = 2
header = false
decimal = "comma"
)");
  EXPECT_EQ(settings.data, (DataSettings{.test = "t",
                                         .shape = Shape{3, 4, 5},
                                         .label = "2020",
                                         .ignore = {-1, "x"},
                                         .ids = {2},
                                         .header = false,
                                         .decimal = DecimalMark::kComma}));
  EXPECT_TRUE(survives_printing(settings));
  for (const char* weights : {"\"balanced\"", "[1, 2.5]", "\"none\""}) {
    EXPECT_TRUE(survives_printing(parse(std::string("class_weights = ") + weights)));
  }
}

}  // namespace
}  // namespace paceline::testing
