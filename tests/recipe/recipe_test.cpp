#include "recipe/recipe.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <string>
#include <vector>

#include "base/files.h"
#include "recipe/names.h"
#include "recipes.h"
#include "support/property.h"
#include "support/scratch_folder.h"

namespace paceline::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;

TEST(Recipe, ReadsEachKeyIntoItsOwnMember) {
  const Settings read = parse_recipe(R"(seed = 7
precision = "fp32"
data = { source = "d", validation = 0.25, split_seed = 3, normalize = "none", sampler = "balanced", pad = 2 }
train = { epochs = 4, steps = 5, batch_size = 6 }
optimizer = { type = "adamw", learning_rate = 2, weight_decay = 0.5, betas = [0, 0.75], eps = 0.125 }
schedule = { type = "cosine", warmup = 0.375 }
[model]
loss = "cross_entropy"
label_smoothing = 0.1
init = "he_normal"
layers = [
  { type = "conv", filters = 8, kernel = [3, 5], stride = 2, padding = [1, 0], bias = false },
  { type = "residual", layers = [{ type = "batch_norm", eps = 0.5, momentum = 0.25 }], shortcut = [
    { type = "dropout", rate = 0.75 }] },
  { type = "avg_pool", size = 3, stride = 2, padding = 1, ceil_mode = true },
])",
                                     "r");
  const std::vector<Layer> layers{
      {.type = LayerType::kConv,
       .origin = "r:12",
       .outputs = 8,
       .bias = false,
       .window = {3, 5},
       .stride = {2, 2},
       .padding = {1, 0}},
      {.type = LayerType::kResidual,
       .origin = "r:13",
       .layers = {{.type = LayerType::kBatchNorm, .origin = "r:13", .eps = 0.5, .momentum = 0.25}},
       .shortcut = {{.type = LayerType::kDropout, .origin = "r:14", .rate = 0.75}}},
      {.type = LayerType::kAvgPool,
       .origin = "r:15",
       .window = {3, 3},
       .stride = {2, 2},
       .padding = {1, 1},
       .ceil_mode = true}};
  EXPECT_EQ(read.seed, 7);
  EXPECT_EQ(read.data,
            (DataSettings{"d", 0.25, "", 3, Normalize::kNone, true, SamplerType::kBalanced, 2}));
  EXPECT_EQ(
      read.model,
      (ModelSettings{Loss::kCrossEntropy, 0.1, {}, {InitialiserType::kHeNormal}, {}, layers}));
  EXPECT_EQ(read.train, (TrainSettings{4, 5, 6}));
  EXPECT_EQ(read.optimizer, (OptimizerSettings{.type = OptimizerType::kAdamW,
                                               .learning_rate = 2,
                                               .weight_decay = 0.5,
                                               .betas = {0, 0.75},
                                               .eps = 0.125}));
  EXPECT_EQ(read.schedule, (ScheduleSettings{ScheduleType::kCosine, 0.375}));
}

TEST(Recipe, ReadsValuesByEpochFromATableOrAList) {
  const std::map<int64_t, int> table{{0, 8}, {1, 16}, {9, 32}};
  EXPECT_EQ(parse("", {"train.batch_size={10=32,1=8,2=16}"}).train.batch_size.changes, table);
  const ByEpoch<double> momentum = parse("", {"optimizer.momentum=[0, 0.5]"}).optimizer.momentum;
  EXPECT_EQ(momentum.at(0), 0);
  EXPECT_EQ(momentum.at(99), 0.5);
}

TEST(Recipe, ReadsIntervalsAsPeopleTypeThem) {
  using enum Interval::Unit;
  const std::pair<std::string, Interval> cases[] = {
      {"60 s", {kSeconds, 60}},  {"0.5s", {kSeconds, 0.5}},    {"2 Minutes", {kSeconds, 120}},
      {"1h", {kSeconds, 3600}},  {"500 steps", {kSteps, 500}}, {"1e12 steps", {kSteps, 1e12}},
      {"1 epoch", {kEpochs, 1}}, {"3epochs", {kEpochs, 3}},    {"never", {}}};
  for (const auto& [text, expected] : cases) {
    const Settings read = parse("", {"train.checkpoint_every=" + text});
    EXPECT_EQ(read.train.checkpoint_every, expected) << text;
    EXPECT_TRUE(survives_printing(read)) << text;
  }
}

TEST(Recipe, OneCycleMovesTheMomentumUnlessOneIsWritten) {
  const Settings cycled = parse("", {"schedule.type=one_cycle"});
  EXPECT_TRUE(cycled.schedule.cycle_momentum);
  EXPECT_EQ(cycled.optimizer.momentum.at(0), 0.95);
  const Settings fixed = parse("", {"schedule.type=one_cycle", "optimizer.momentum=0.5"});
  EXPECT_FALSE(fixed.schedule.cycle_momentum);
  EXPECT_EQ(fixed.optimizer.momentum.at(0), 0.5);
  EXPECT_TRUE(survives_printing(cycled) && survives_printing(fixed));
}

TEST(Recipe, WarnsOfKeysThatWouldDoNothing) {
  const std::pair<Overrides, const char*> cases[] = {
      {{"schedule={type='one_cycle',cycle_momentum=true}", "optimizer.momentum=0.5"},
       "momentum has no effect"},
      {{"early_stopping.patience_increase=2"}, "patience_increase has no effect"},
      {{"optimizer={per_sample=true,momentum=0.9}"}, "is 2e-12 for a whole batch"}};
  for (const auto& [overrides, warning] : cases) {
    ::testing::internal::CaptureStderr();
    parse("", overrides);
    EXPECT_THAT(::testing::internal::GetCapturedStderr(), HasSubstr(warning));
  }
}

TEST(Recipe, EveryScheduleWorksWithItsDefaults) {
  for (const std::string_view type : names_of(ScheduleType{})) {
    EXPECT_TRUE(
        survives_printing(parse("", {"data.validation=5", fmt::format("schedule.type={}", type)})))
        << type;
  }
}

TEST(Recipe, NamesMatchTheirEnumerators) {
  using enum LayerType;
  const std::pair<LayerType, const char*> types[] = {{kConv, "conv"},
                                                     {kDense, "dense"},
                                                     {kMaxPool, "max_pool"},
                                                     {kAvgPool, "avg_pool"},
                                                     {kGlobalAvgPool, "global_avg_pool"},
                                                     {kBatchNorm, "batch_norm"},
                                                     {kResidual, "residual"},
                                                     {kRelu, "relu"},
                                                     {kTanh, "tanh"},
                                                     {kSigmoid, "sigmoid"},
                                                     {kGelu, "gelu"},
                                                     {kDropout, "dropout"},
                                                     {kFlatten, "flatten"}};
  for (const auto& [type, name] : types) EXPECT_EQ(name_of(type), name);
}

TEST(Recipe, DefaultsArePyTorchs) {
  using enum OptimizerType;
  const auto optimizer = [](const std::string& type) {
    return parse("", {"optimizer.type=" + type}).optimizer;
  };
  EXPECT_EQ(optimizer("sgd"),
            (OptimizerSettings{.type = kSgd, .learning_rate = 1e-3, .momentum = 0}));
  EXPECT_EQ(optimizer("adam"),
            (OptimizerSettings{.type = kAdam, .betas = {0.9, 0.999}, .eps = 1e-8}));
  EXPECT_EQ(optimizer("adamw"), (OptimizerSettings{.type = kAdamW, .weight_decay = 0.01}));
  EXPECT_EQ(optimizer("adagrad"),
            (OptimizerSettings{.type = kAdagrad, .learning_rate = 0.01, .eps = 1e-10}));
  EXPECT_EQ(optimizer("adadelta"),
            (OptimizerSettings{.type = kAdadelta, .learning_rate = 1, .rho = 0.9, .eps = 1e-6}));
  EXPECT_EQ(parse("[optimizer]\ntype = 'adamw'\nweight_decay = 0").optimizer.weight_decay, 0);
  EXPECT_EQ(parse_layer("type = 'max_pool', size = [2, 3]").stride, (Extent{2, 3}));
  EXPECT_EQ(parse_layer("type = 'conv', filters = 1, kernel = 3").stride, (Extent{1, 1}));
  EXPECT_TRUE(parse_layer("type = 'conv', filters = 1, kernel = 3, padding = 'same'").same_padding);
}

TEST(Recipe, ValidationIsNoneACountAFractionOrAPath) {
  using Portion = decltype(DataSettings::validation);
  const std::pair<std::string, Portion> cases[] = {{"none", {}},      {"0", {}},
                                                   {"1", int64_t{1}}, {"0.1", 0.1},
                                                   {".1", 0.1},       {"held/out", "held/out"}};
  for (const auto& [text, expected] : cases) {
    EXPECT_EQ(parse("", {"data.validation=" + text}).data.validation, expected) << text;
  }
  for (const std::string text : {"-1", "1.0", "nan", "true", "[1]"}) {
    EXPECT_THAT(error_of("", {"data.validation=" + text}), HasSubstr("must be a count")) << text;
  }
}

TEST(Recipe, ByteOrderMarkAndCrlfChangeNothing) {
  EXPECT_EQ(parse_recipe("\xEF\xBB\xBF[model]\r\nlayers = [{ type = 'dense', units = 10 }]\r\n",
                         "net.toml"),
            parse(""));
}

TEST(RecipeErrors, NameThePlaceAndTheCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"[train]\nepoch = 3", "net.toml:4: unknown key train.epoch; did you mean train.epochs?"},
      {"[optimizer]\nlr = 3", "did you mean optimizer.learning_rate?"},
      {"[train]\nlearning_rate = 3", "did you mean optimizer.learning_rate?"},
      {"seed = 1", "net.toml:3: unknown key model.seed; did you mean seed at the top"},
      {"[optimiser]", "net.toml:3: unknown key optimiser; did you mean optimizer?"},
      {"[optimizer]\ntype = 'Adam'", "not \"Adam\"; did you mean \"adam\"?"},
      {"[optimizer]\ntype = 'adam'\nmomentum = 0.9",
       "net.toml:5: optimizer.momentum does not apply to type \"adam\""},
      {"[optimizer]\nbetas = [0.9, 0.9]", "optimizer.betas does not apply to type \"sgd\""},
      {"[optimizer]\ntype = 'adam'\nbetas = [0.9, 1]", "below 1, not [0.9, 1]"},
      {"[optimizer]\nnesterov = true", "net.toml:4: optimizer.nesterov needs a momentum"},
      {"[optimizer]\nlearning_rate = nan",
       "learning_rate must be a number from 0 to 1e+30, not nan"},
      {"[optimizer]\nlearning_rate = inf", "not inf"},
      {"[optimizer]\nlearning_rate = -0.1", "not -0.1"},
      {"[train]\nepochs = 2.0", "train.epochs must be an integer from 0 to 1000000000, not 2.0"},
      {"[train]\nbatch_size = { 2 = 8 }", "such as { 1 = A, 7 = B }, not { 2 = 8 }"},
      {"[train]\nbatch_size = { 0 = 8, 1 = 4 }", "train.batch_size must be"},
      {"[train]\nbatch_size = { 1 = 8, 01 = 4 }", "train.batch_size must be"},
      {"[train]\nbatch_size = [8, 0]", "not [8, 0]"},
      {"[train]\nbatch_size = []", "not []"},
      {"[train]\ncheckpoint_every = 60", "must be an interval such as \"60 s\""},
      {"[train]\ncheckpoint_every = '0 steps'", "not \"0 steps\""},
      {"[train]\ncheckpoint_every = '1.5 epochs'", "not \"1.5 epochs\""},
      {"[train]\nvalidate_every = '10 s'", "must be a count such as"},
      {"init = 'he_norml'", "did you mean \"he_normal\"?"},
      {"init = { type = 'normal', std = 1 }", "not { std = 1, type = \"normal\" }"},
      {"[optimizer]\nclip_norm = 1\nclip_value = 1", "net.toml:5: give optimizer.clip_norm or"},
      {"[optimizer]\nmomentum = 1\nper_sample = true", "would let no gradient in"},
      {"[schedule]\ntype = 'step'\nmilestones = [3, 3]", "a list of rising integers"},
      {"[schedule]\ntype = 'step'\nmilestones = [3]\nstep_size = 2", "not both"},
      {"[schedule]\ntype = 'plateau'\n[data]\nvalidation = 0",
       "net.toml:4: a plateau schedule needs samples to validate on"},
      {"[early_stopping]\npatience = '2 epochs'\n[data]\nvalidation = 'none'",
       "net.toml:4: early stopping needs samples"},
      {"[optimizer]\ntype = 'adagrad'\n[schedule]\ntype = 'one_cycle'\ncycle_momentum = true",
       "cycle_momentum needs adam"},
      {"[train]\nepochs = '2'", "not \"2\""},
      {"[train]\nbatch_size = 4294967297", "not 4294967297"},
      {"[[train]]", "train must be a table"},
      {"[train]\nepochs = ", "net.toml:4: not valid TOML"},
      {"\"\\u001B[2J\" = 1", "unknown key model.\\u001B[2J;"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(error_of(text), HasSubstr(message));
  EXPECT_THAT(error_of("", {"precision=fp16"}), HasSubstr("one of fp32, bf16"));
  EXPECT_THAT(input_error_of([] { parse_recipe("", "r"); }),
              HasSubstr("r: model.layers is missing"));
  EXPECT_THAT(error_of("", {"model.layers=[]"}), HasSubstr("at least one layer"));
}

TEST(RecipeErrors, NameTheLayer) {
  const std::pair<std::string, const char*> cases[] = {
      {"type = 'maxpool', size = 2", "did you mean \"max_pool\"?"},
      {"type = 'softmax'", "includes the softmax"},
      {"units = 3", "model.layers.0.type is missing"},
      {"units = 3, typ = 'dense'", "did you mean model.layers.0.type?"},
      {"type = 'conv', filters = 3", "model.layers.0.kernel is missing"},
      {"type = 'conv', filters = 3, kernel_size = 3", "did you mean model.layers.0.kernel?"},
      {"type = 'dense', filters = 3", "apply to type \"dense\", whose keys are type, units, bias"},
      {"type = 'conv', filters = 3, kernel = [3, 0]", "not [3, 0]"},
      {"type = 'conv', filters = 3, kernel = 3, stride = 2, padding = 'same'", "needs stride 1"},
      {"type = 'max_pool', size = 3, padding = [0, 2]", "at most half its size"},
      {"type = 'max_pool', size = 3, padding = 'same'", "not \"same\""},
      {"type = 'dropout', rate = 1.5", "from 0 to 1, not 1.5"},
      {"type = 'residual', layers = ['relu']", "model.layers.0.layers.0 must be a table"},
  };
  for (const auto& item : cases) {
    EXPECT_THAT(input_error_of([&] { parse_layer(item.first); }),
                AllOf(HasSubstr("net.toml:2: "), HasSubstr(item.second)));
  }
}

TEST(RecipeErrors, StateTheLimits) {
  const auto nested = [](int depth) {
    return "model.layers=" + repeated("[{type='residual',layers=", depth) + "[]" +
           repeated("}]", depth);
  };
  const auto relus = [](int count) {
    return "model.layers=[" + repeated("{type='relu'},", count) + "]";
  };
  EXPECT_NO_THROW(parse("", {nested(16)}));
  EXPECT_THAT(error_of("", {nested(17)}), HasSubstr("at most 16 deep"));
  EXPECT_EQ(parse("", {relus(2000)}).model.layers.size(), 2000);
  EXPECT_THAT(error_of("", {relus(2001)}), HasSubstr("at most 2000 layers"));
  EXPECT_THAT(error_of(std::string(1'000'000, '#')), HasSubstr("1.0 MB"));
  EXPECT_THAT(error_of(repeated("a.", 400'000) + "a = 1"), HasSubstr("10000"));
  EXPECT_THAT(error_of(repeated("a.", 9'000) + "a = 1"), HasSubstr("more than 100 deep"));
  EXPECT_THAT(error_of("a = " + repeated("[", 100'000)), HasSubstr("not valid TOML"));
}

TEST(Loading, PrefersAFileButNeverAFolderToABuiltIn) {
  const ScratchFolder folder;
  folder.write("mnist/x", "");
  folder.write("demo", kModel);
  const fs::path before = fs::current_path();
  fs::current_path(folder.path());
  const Recipe builtin = load_recipe("mnist", {"seed=3"});
  const Recipe file = load_recipe("demo");
  fs::current_path(before);
  EXPECT_EQ(builtin.name, "mnist");
  EXPECT_EQ(builtin.settings.data.source, "mnist");
  EXPECT_EQ(builtin.settings.seed, 3);
  EXPECT_EQ(file.settings.model.layers.size(), 1);
  EXPECT_EQ(load_recipe(folder.write("my.net.toml", kModel)).name, "my.net");
  EXPECT_THAT(input_error_of([&] { load_recipe(folder / "mnist"); }), HasSubstr("is a folder"));
  EXPECT_THAT(input_error_of([&] { load_recipe(folder / "none"); }),
              AllOf(HasSubstr("built-in recipes are "), HasSubstr("demo")));
}

TEST(Recipe, DamagedTextIsRefusedOrStillARecipe) {
  const std::string intact = print_recipe(load_recipe("cntk").settings);
  const std::vector<std::string> scraps{"",  "[",  "]",    "[[",     "{",      "}",   "=", ",",
                                        ".", "\"", "'",    "\n",     "\\",     "-",   "9", "e",
                                        ":", "T",  "\xFF", "\u00A0", "\u3042", "\x1B"};
  expect_property(2000, [&] {
    std::string text = intact;
    for (int left = any_int(1, 3); left > 0; --left) {
      const int place = any_int(0, static_cast<int>(text.size()));
      const int length = any_int(0, 3);
      text.replace(place, length, *rc::gen::elementOf(scraps));
    }
    Settings settings;
    try {
      settings = parse_recipe(text, "net.toml");
    } catch (const InputError& error) {
      RC_ASSERT(std::string(error.what()).starts_with("net.toml"));
      return;
    }
    RC_ASSERT(survives_printing(settings));
  });
}

TEST(Reference, ListsEveryKeyWithWhatItTakes) {
  const std::string page(MappedFile(PACELINE_SOURCE_DIR "/docs/recipes.md").text());
  for (const KeyHelp& help : recipe_keys()) {
    const std::string layer_prefix = "model.layers.N.";
    const std::string key =
        help.key.substr(help.key.starts_with(layer_prefix) ? layer_prefix.size() : 0);
    const std::string row = fmt::format("| `{}` | {} |", key, help.accepts);
    EXPECT_NE(page.find(row), std::string::npos) << "docs/recipes.md lacks " << row;
  }
}

}  // namespace
}  // namespace paceline::testing
