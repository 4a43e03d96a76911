#include <gmock/gmock.h>

#include <cmath>

#include "base/files.h"
#include "base/random.h"
#include "graph/initialise.h"
#include "model/inference.h"
#include "model/model_file.h"
#include "model/safetensors.h"
#include "model/starting_weights.h"
#include "recipe/recipe.h"
#include "support/input_error.h"
#include "support/run_error.h"
#include "support/scratch_folder.h"
#include "support/scripted_learner.h"

namespace paceline::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::FloatEq;
using ::testing::HasSubstr;

template <class Value>
std::string bytes_of(const std::vector<Value>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)};
}

std::string file_of(const std::string& header, const std::string& data = "") {
  return bytes_of<uint64_t>({header.size()}) + header + data;
}

std::string entry(const char* name, const char* dtype, const char* shape, int begin, int end) {
  return fmt::format(R"("{}":{{"dtype":"{}","shape":[{}],"data_offsets":[{},{}]}})", name, dtype,
                     shape, begin, end);
}

class SafetensorsTest : public ::testing::Test {
 protected:
  Safetensors read(const std::string& content) {
    return read_safetensors(folder_.write("w.st", content));
  }

  ScratchFolder folder_;
};

TEST_F(SafetensorsTest, WritesTheFormatExactly) {
  const std::string header =
      R"({"__metadata__":{"k":"v"},"a":{"data_offsets":[0,8],"dtype":"F32","shape":[2,1]}})";
  EXPECT_EQ(encode_safetensors({{"a", {{2, 1}, {1.5, -2}}}}, {{"k", "v"}}),
            file_of(header + "       ", bytes_of<float>({1.5, -2})));
}

TEST_F(SafetensorsTest, RoundTripsScalarsAndEmptyTensors) {
  const Tensors tensors{{"empty", {{0, 3}, {}}}, {"one", {{}, {7}}}, {"two", {{2}, {1e-40F, -3}}}};
  const Metadata metadata{{"text", "a \"b\"\n"}};
  const Safetensors file = read(encode_safetensors(tensors, metadata));
  EXPECT_EQ(file.tensors, tensors);
  EXPECT_EQ(file.metadata, metadata);
}

TEST_F(SafetensorsTest, ConvertsOtherFloatsAndSkipsCounters) {
  const std::string header = "{" + entry("half", "F16", "5", 0, 10) + "," +
                             entry("brain", "BF16", "1", 10, 12) + "," +
                             entry("double", "F64", "1", 12, 20) + "," +
                             entry("1.num_batches_tracked", "I64", "", 20, 28) + "}";
  const std::string data = bytes_of<uint16_t>({0x3C00, 0xC100, 0x0001, 0x7BFF, 0xFC00, 0xC020}) +
                           bytes_of<double>({0.1}) + bytes_of<int64_t>({9});
  EXPECT_EQ(read(file_of(header, data)).tensors,
            (Tensors{{"half", {{5}, {1, -2.5, 0x1p-24F, 65504, -INFINITY}}},
                     {"brain", {{1}, {-2.5}}},
                     {"double", {{1}, {0.1F}}}}));
}

TEST_F(SafetensorsTest, ExplainsEachBreachOfTheFormat) {
  const std::string a = entry("a", "F32", "1", 0, 4);
  const auto with = [](const std::string& entries, size_t bytes) {
    return file_of("{" + entries + "}", std::string(bytes, '\0'));
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "not a safetensors file"},
      {"[model]\nlayers = []\n", "not a safetensors file"},
      {"PK\3\4 and so on", "torch.save"},
      {bytes_of<uint64_t>({0xFFFFFFFF}) + "{}", "the limit is 100000000"},
      {bytes_of<uint64_t>({50}) + "{}", "truncated"},
      {file_of("{\"a\":"), "not valid JSON"},
      {file_of("{\"a\":" + std::string(100000, '[')), "nested too deeply"},
      {with(a + "," + a, 4), "key a twice"},
      {with(R"("a":1)", 0), "no dtype"},
      {with(R"("__metadata__":{"k":1})", 0), "table of strings"},
      {with(entry("a", "F32", "-1", 0, 4), 4), "list of sizes"},
      {with(entry("a", "F32", "1", 4, 0), 4), "a begin and an end"},
      {with(entry("a", "F32", "2", 0, 4), 4), "does not fit its 4 bytes"},
      {with(entry("a", "F32", "4294967296,4294967296", 0, 0), 0), "does not fit"},
      {with(entry("a", "I32", "1", 0, 4), 4), "dtype I32"},
      {with(a + "," + entry("b", "F32", "1", 2, 6), 6), "b overlaps"},
      {with(entry("a", "F32", "1", 4, 8), 8), "gap"},
      {with(a, 3), "truncated"},
      {with(a, 5), "after its last tensor"}};
  for (const auto& bad : cases) {
    EXPECT_THAT(input_error_of([&] { read(bad.first); }),
                AllOf(HasSubstr("w.st"), HasSubstr(bad.second)));
  }
}

class ModelFileTest : public ::testing::Test {
 protected:
  ModelFileTest() {
    model_.preprocessing = {{2, 4, 5}, 1, 255, {0.1F, 1 / 3.0F}, {0.30810782F, 1e-20F}};
    model_.classes = {"cat", "\"dog\"", "Äffchen"};
    model_.network = resolve_network(parse_model(R"(layers = [
      { type = "conv", filters = 2, kernel = 3 },
      { type = "residual", layers = [{ type = "batch_norm" }] },
      { type = "dense", units = 3 }])",
                                                 "test"),
                                     model_.preprocessing.padded_shape(), 3);
    model_.weights = initial_weights(model_.network, 1);
    save(model_);
  }

  void save(const StoredModel& model) const { write_atomically(file_, encode_model(model)); }
  std::string content() const { return std::string(MappedFile(file_).text()); }
  void rewrite(const std::string& content) { folder_.write(kModelFileName, content); }
  std::string load_error() const {
    return input_error_of([&] { load_model(file_); });
  }

  ScratchFolder folder_;
  std::filesystem::path file_ = folder_ / kModelFileName;
  StoredModel model_;
};

TEST_F(ModelFileTest, RoundTripsExactly) {
  const StoredModel loaded = load_model(folder_.path());
  EXPECT_EQ(loaded.weights, model_.weights);
  EXPECT_EQ(loaded.preprocessing, model_.preprocessing);
  EXPECT_EQ(loaded.classes, model_.classes);
  EXPECT_EQ(loaded.network.model.layers.at(2).type, LayerType::kFlatten);
  const std::string first = content();
  save(loaded);
  EXPECT_EQ(content(), first);
}

TEST_F(ModelFileTest, ACheckpointIsAModelWithAnAttachment) {
  model_.checkpoint = {"notes", {{"0.bias", {{1}, {7}}}}};
  save(model_);
  const StoredModel loaded = load_model(file_);
  EXPECT_EQ(loaded.weights, model_.weights);
  EXPECT_EQ(loaded.checkpoint.value().text, "notes");
  EXPECT_EQ(loaded.checkpoint->tensors, model_.checkpoint->tensors);
  EXPECT_EQ(starting_weights(model_, {file_}), model_.weights);
}

TEST_F(ModelFileTest, NoDamageYieldsAnotherModel) {
  model_.checkpoint = {std::string(300, 'x'), model_.weights};
  save(model_);
  const std::string sound = content();
  const RandomKey key(0, RandomUse::kShuffle);
  for (uint64_t trial = 0; trial < 300; ++trial) {
    std::string damaged = sound;
    const size_t place = key.below(2 * trial, sound.size());
    damaged[place] = static_cast<char>(damaged[place] ^ (1 << key.below(2 * trial + 1, 8)));
    rewrite(damaged);
    EXPECT_THAT(load_error(), HasSubstr(kModelFileName)) << "bit flip at " << place;
    rewrite(sound.substr(0, place));
    EXPECT_THAT(load_error(), HasSubstr(kModelFileName)) << "cut at " << place;
  }
}

TEST_F(ModelFileTest, RefusesANewerFormat) {
  Safetensors stored = read_safetensors(file_);
  stored.metadata.at("paceline_format") = "3";
  rewrite(encode_safetensors(stored.tensors, stored.metadata));
  EXPECT_THAT(load_error(), AllOf(HasSubstr("format version 3"), HasSubstr("newer Paceline")));
}

TEST_F(ModelFileTest, RefusesPreprocessingThatDoesNotFitItsShape) {
  model_.preprocessing.mean.pop_back();
  save(model_);
  EXPECT_THAT(load_error(), HasSubstr("preprocessing"));
}

TEST_F(ModelFileTest, NeverSavesWeightsThatAreNotFinite) {
  const std::string sound = content();
  model_.weights.at("3.bias").values[1] = NAN;
  EXPECT_THAT(run_error_of([&] { save(model_); }), HasSubstr("3.bias"));
  EXPECT_EQ(content(), sound);
}

TEST_F(ModelFileTest, BareTensorsAreWeightsButNoModel) {
  rewrite(encode_safetensors(model_.weights, {{"format", "pt"}}));
  EXPECT_EQ(starting_weights(model_, {file_}), model_.weights);
  EXPECT_THAT(load_error(), HasSubstr("--init"));
}

TEST_F(ModelFileTest, WarnsOfWeightsThatWereTrainedOnOtherData) {
  const auto warnings = [&] {
    ::testing::internal::CaptureStderr();
    starting_weights(model_, {file_});
    return ::testing::internal::GetCapturedStderr();
  };
  model_.preprocessing.mean[0] += 0.01F;
  EXPECT_EQ(warnings(), "");
  model_.preprocessing.mean[0] += 0.1F;
  model_.classes[0] = "lynx";
  EXPECT_THAT(warnings(),
              AllOf(HasSubstr("another size or scale"), HasSubstr("other classes: cat")));
}

TEST_F(ModelFileTest, NamesEachTensorThatDoesNotFit) {
  Tensors tensors = model_.weights;
  tensors["9.bias"] = tensors.extract("0.bias").mapped();
  tensors.at("3.weight").shape = {40, 3};
  tensors.at("3.bias").values[0] = INFINITY;
  tensors.at("1.layers.0.running_var").values[0] = -1;
  rewrite(encode_safetensors(tensors, {}));
  EXPECT_THAT(input_error_of([&] { starting_weights(model_, {file_}); }),
              AllOf(HasSubstr("0.bias is missing"), HasSubstr("9.bias belongs to no layer"),
                    HasSubstr("3.weight has shape [40, 3] where [3, 40] is needed"),
                    HasSubstr("3.bias has a value that is not finite"),
                    HasSubstr("running_var has a negative value")));
}

TEST(Inference, ScoresWithTrueClassesAsRows) {
  const Dataset data{.size = 4, .labels = {0, 1, 1, 1}};
  ScriptedLearner learner;
  learner.logits = [](float, uint32_t row) {
    return row == 3 ? std::vector<float>{0, 1} : std::vector<float>{std::log(3.0F), 0};
  };
  const Evaluation result = evaluate(learner, data, Rows{0, 1, 3}, {2});
  EXPECT_EQ(result.samples, 3);
  EXPECT_DOUBLE_EQ(result.accuracy, 2.0 / 3);
  EXPECT_NEAR(result.loss, (-std::log(0.75) - std::log(0.25) + std::log1p(std::exp(-1))) / 3, 1e-7);
  EXPECT_THAT(result.confusion, ElementsAre(ElementsAre(1, 0), ElementsAre(1, 1)));

  const Predictions predictions = predict(learner, data, Rows{3, 0}, {2});
  EXPECT_THAT(predictions.labels, ElementsAre(1, 0));
  EXPECT_THAT(predictions.probabilities, ElementsAre(FloatEq(0.26894143F), FloatEq(0.7310586F),
                                                     FloatEq(0.75F), FloatEq(0.25F)));
}

TEST(Inference, ReadsSquaredErrorOutputsAsProbabilities) {
  ScriptedLearner learner;
  learner.logits = [](float, uint32_t) { return std::vector<float>{-0.5, 1.5, 0.5}; };
  const Dataset data{.size = 1, .labels = {2}};
  EXPECT_DOUBLE_EQ(evaluate(learner, data, Rows{0}, {3, Loss::kMse}).loss,
                   (0.25 + 2.25 + 0.25) / 3);
  EXPECT_THAT(predict(learner, data, Rows{0}, {3, Loss::kMse}).probabilities,
              ::testing::Pointwise(::testing::FloatNear(1e-7F), {0.0F, 0.75F, 0.25F}));
}

TEST(Inference, HugeLogitsGiveAFiniteLoss) {
  ScriptedLearner learner;
  learner.logits = [](float, uint32_t) { return std::vector<float>{0x1p127F, -0x1p127F}; };
  EXPECT_EQ(evaluate(learner, {.size = 1, .labels = {1}}, Rows{0}, {2}).loss, 0x1p128);
}

TEST(Inference, TakesALargeSetInChunksAndCountsEachSampleOnce) {
  const Dataset data{.size = 70001, .labels = std::vector<int32_t>(70001)};
  ScriptedLearner learner;
  learner.logits = [](float, uint32_t row) {
    return std::vector<float>{0, row == 70000 ? 1.0F : -1};
  };
  EXPECT_THAT(evaluate(learner, data, all_rows(data), {2}).confusion[0], ElementsAre(70000, 1));
  EXPECT_LT(learner.most_rows_inferred, 40000);
}

TEST(Inference, NamesASampleWhoseOutputIsNotFinite) {
  const Dataset data{.size = 3, .origin = "digits"};
  ScriptedLearner learner;
  learner.logits = [](float, uint32_t row) { return std::vector<float>{0, row == 2 ? NAN : 0}; };
  EXPECT_THAT(run_error_of([&] { predict(learner, data, all_rows(data), {2}); }),
              HasSubstr("digits: sample 2"));
}

}  // namespace
}  // namespace paceline::testing
