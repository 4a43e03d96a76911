#include "fuzz/targets.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "base/checksum.h"
#include "base/finite.h"
#include "base/log.h"
#include "base/unicode.h"
#include "data/images/codecs.h"
#include "data/open.h"
#include "graph/initialise.h"
#include "model/onnx_export.h"
#include "model/safetensors.h"
#include "recipe/recipe.h"
#include "support/idx_files.h"

namespace paceline::fuzz {
namespace {

enum Target : char {
  kTable,
  kPredictedTable,
  kNpy,
  kNpyLabels,
  kIdx,
  kRudra,
  kPng,
  kSafetensors,
  kMetadata,
  kTargets
};

constexpr const char* kTableText =
    "Title\r\n\r\nid;a;b;label\r\n1;1,5;\"x\"\"\ny\";0\r\n2;-1.200,25 "
    "€;z;1\r\n;;;\r\n3;NA;;1.0\r\n";

const testing::ScratchFolder& scratch() {
  static const testing::ScratchFolder folder;
  return folder;
}

std::string npy(const std::string& type, const std::string& shape, const std::string& values) {
  const std::string header =
      "{'descr': '" + type + "', 'fortran_order': True, 'shape': (" + shape + "), }\n";
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header +
         values;
}

void require(bool promise) {
  if (!promise) throw std::logic_error("a reader broke its promise");
}

/// Touches every value, so that a sanitizer sees any that is not there.
void check(const Dataset& data) {
  const auto values = static_cast<size_t>(data.size * data.shape.size());
  require(values > 0);
  Checksum().add(
      std::span(static_cast<const uint8_t*>(data.values), data.size * data.sample_bytes()));
  if (data.element == Element::kFloat)
    require(all_finite({static_cast<const float*>(data.values), values}));
}

Splits open_checked(const std::string& source) {
  Splits splits = open_splits({.source = source}, Labels::kEither);
  const Dataset& data = splits.train;
  check(data);
  require(std::ssize(data.targets) + std::ssize(data.labels) == data.size);
  require(all_finite(data.targets));
  require(std::ranges::all_of(data.labels,
                              [&](size_t label) { return label < splits.classes.size(); }));
  return splits;
}

const StoredModel& sound_model() {
  static const StoredModel model = [] {
    const Splits splits = open_checked(scratch().write("sound.csv", kTableText));
    const Preprocessing preprocessing =
        fit_preprocessing(splits.train, all_rows(splits.train), {}, splits.form);
    const Network network = resolve_network(
        parse_model(R"(layers = [{ type = "batch_norm" }, { type = "dense", units = 2 }])", ""),
        preprocessing.shape, 2);
    return StoredModel{network, preprocessing, splits.classes, initial_weights(network, 0)};
  }();
  return model;
}

const Safetensors& sound_file() {
  static const Safetensors file =
      read_safetensors(scratch().write("sound.safetensors", encode_model(sound_model())));
  return file;
}

constexpr std::array kMetadataKeys{"model", "preprocessing", "classes"};

/// A model file with a right checksum over these values, which have a zero byte between them.
std::string with_metadata(std::string_view values) {
  Safetensors file = sound_file();
  Checksum checksum;
  checksum.add(file.metadata.at("paceline_format"));
  for (const char* key : kMetadataKeys) {
    const std::string& value = file.metadata[key] = values.substr(0, values.find('\0'));
    if (!is_utf8(value)) throw InputError("JSON cannot hold it");
    checksum.add(value);
    values.remove_prefix(std::min(values.size(), value.size() + 1));
  }
  for (const auto& [name, tensor] : file.tensors)
    checksum.add(name).add(tensor.shape).add(tensor.values);
  file.metadata["checksum"] = checksum.text();
  return encode_safetensors(file.tensors, file.metadata);
}

void use_model(std::string_view content) {
  const StoredModel model = load_model(scratch().write("model.safetensors", content));
  require(!encode_onnx(model).empty());
  check(open_for_prediction(scratch() / "sound.csv", {.form = model.preprocessing.form()}));
}

void parse(Target target, std::string_view content) {
  const auto saved = [&](const char* name) { return scratch().write(name, content).string(); };
  switch (target) {
    case kTable:
      open_checked(saved("table.csv"));
      return;
    case kPredictedTable:
      return check(
          open_for_prediction(saved("table.csv"), {.form = sound_model().preprocessing.form()}));
    case kNpy:
      return check(open_for_prediction(saved("array.npy")));
    case kNpyLabels:
      saved("pair/y.npy");
      open_checked(scratch().write("pair/x.npy", npy("|u1", "2, 1", "ab")));
      return;
    case kIdx:
      return check(open_for_prediction(saved("emnist-images")));
    case kRudra:
      return check(open_for_prediction(saved("matrix.bin32")));
    case kPng:
      return check(
          open_for_prediction(saved("image.png"), {.edits = {.centre_like = Ink{0, 0.7F}}}));
    case kSafetensors:
      return use_model(content);
    case kMetadata:
    case kTargets:
      return use_model(with_metadata(content));
  }
}

}  // namespace

std::vector<std::string> seeds() {
  log::set_levels("error");
  std::string metadata;
  for (const char* key : kMetadataKeys) metadata += sound_file().metadata.at(key) + '\0';
  const std::pair<Target, std::string> inputs[] = {
      {kTable, kTableText},
      {kTable, "1.5,a,$3\n\"2,000.5\",b,4.5%\n(7),a,1e-3\n"},
      {kPredictedTable, kTableText},
      {kNpy, npy(">i2", "2, 1, 3", "abcdefghijkl")},
      {kNpy, npy("<f4", "1, 2", "abcdefgh")},
      {kNpyLabels, npy("<U1", "2,", std::string("a\0\0\0b\0\0\0", 8))},
      {kNpyLabels, npy("|b1", "2, 2", std::string("\1\0\0\1", 4))},
      {kIdx, testing::idx_file<int16_t>({1, 2, 3}, {1, 2, 3, 4, 5, 6})},
      {kRudra, testing::idx_file<int32_t>({1, 2}, {1, 2}).substr(4)},
      {kPng, encode_png({{1, 2, 3}, {0, 0, 0, 0, 200, 0}})},
      {kSafetensors, encode_model(sound_model())},
      {kMetadata, metadata}};
  std::vector<std::string> all;
  for (const auto& [target, content] : inputs) all.push_back(static_cast<char>(target) + content);
  return all;
}

bool run(std::string_view input) {
  if (input.empty()) return false;
  try {
    parse(static_cast<Target>(static_cast<uint8_t>(input[0]) % kTargets), input.substr(1));
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace paceline::fuzz
