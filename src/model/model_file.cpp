#include "model/model_file.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <set>

#include "base/checksum.h"
#include "base/error.h"
#include "base/files.h"
#include "base/finite.h"
#include "base/wording.h"
#include "model/preprocessing_json.h"
#include "model/safetensors.h"
#include "recipe/recipe.h"

namespace paceline {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr int kFormatVersion = 2;

// The keys of the metadata.
constexpr const char* kVersionKey = "paceline_format";
constexpr const char* kModelKey = "model";
constexpr const char* kPreprocessingKey = "preprocessing";
constexpr const char* kClassesKey = "classes";
constexpr const char* kCheckpointKey = "checkpoint";
constexpr const char* kChecksumKey = "checksum";

/// Starts the name of each attached tensor.
constexpr std::string_view kAttached = "checkpoint.";

/// Covers the content and not its encoding, so a file that another tool rewrote still passes.
std::string checksum_of(const Tensors& tensors, const Metadata& metadata) {
  Checksum checksum;
  for (const char* key : {kVersionKey, kModelKey, kPreprocessingKey, kClassesKey, kCheckpointKey}) {
    if (metadata.contains(key)) checksum.add(metadata.at(key));
  }
  for (const auto& [name, tensor] : tensors)
    checksum.add(name).add(tensor.shape).add(tensor.values);
  return checksum.text();
}

/// Leaves the model's own tensors in `file`.
std::optional<Attachment> detach(Safetensors& file) {
  if (!file.metadata.contains(kCheckpointKey)) return std::nullopt;
  return Attachment{file.metadata.at(kCheckpointKey), take_prefixed(file.tensors, kAttached)};
}

const std::string& field(const Metadata& metadata, const char* key) {
  if (!metadata.contains(key)) reject("it is damaged: its metadata has no `{}`", key);
  return metadata.at(key);
}

void require_intact(const Safetensors& file) {
  const std::string& text = field(file.metadata, kVersionKey);
  int version = 0;
  std::from_chars(text.data(), text.data() + text.size(), version);
  require_known_format("format", version, kFormatVersion);
  if (version < 1) reject("it is damaged: `{}` is no format version", text);
  if (field(file.metadata, kChecksumKey) != checksum_of(file.tensors, file.metadata)) {
    reject("it is damaged: its checksum does not match its content");
  }
}

Classes parse_classes(const std::string& text) {
  try {
    return json::parse(text).get<Classes>();
  } catch (const json::exception& error) {
    reject("its classes are malformed: {}", error.what());
  }
}

/// What keeps `tensors` from being the weights of `network`.
std::vector<std::string> mismatches(const Tensors& tensors, const Network& network) {
  std::vector<std::string> found;
  std::set<std::string> needed;
  for (const Parameter& parameter : network.parameters) {
    needed.insert(parameter.name);
    const auto match = tensors.find(parameter.name);
    if (match == tensors.end()) {
      found.push_back(parameter.name + " is missing");
    } else if (match->second.shape != parameter.shape) {
      found.push_back(fmt::format("{} has shape [{}] where [{}] is needed", parameter.name,
                                  fmt::join(match->second.shape, ", "),
                                  fmt::join(parameter.shape, ", ")));
    } else if (std::ssize(match->second.values) != parameter.size()) {
      found.push_back(parameter.name + " has not as many values as its shape says");
    } else if (!all_finite(match->second.values)) {
      found.push_back(parameter.name + " has a value that is not finite");
    } else if (parameter.role == Role::kRunningVariance &&
               *std::min_element(match->second.values.begin(), match->second.values.end()) < 0) {
      found.push_back(parameter.name + " has a negative value");
    }
  }
  for (const auto& [name, tensor] : tensors) {
    if (!needed.contains(name)) found.push_back(name + " belongs to no layer");
  }
  return found;
}

Network network_of(const Safetensors& file, const StoredModel& model, Layers layers) {
  const ModelSettings settings = parse_model(field(file.metadata, kModelKey), "layers");
  const Shape input = model.preprocessing.padded_shape();
  const int outputs = outputs_for(model.classes);
  if (!settings.layers.empty()) {
    if (layers == Layers::kForbidden) reject("it has layers of its own, so it takes no learner");
    return resolve_network(settings, input, outputs);
  }
  if (layers == Layers::kRequired)
    reject(
        "it has no layers, so it works only with the learner that trained it, from C++ or Python");
  return network_without_layers(settings, input, outputs, file.tensors);
}

StoredModel model_in(Safetensors file, Layers layers) {
  if (!file.metadata.contains(kVersionKey)) {
    reject("it holds tensors, but no layers or classes, so it suits only `paceline train --init`");
  }
  require_intact(file);
  Scaling scaling = parse_scaling(field(file.metadata, kPreprocessingKey));
  StoredModel model{.preprocessing = std::move(scaling.input),
                    .classes = parse_classes(field(file.metadata, kClassesKey)),
                    .checkpoint = detach(file)};
  if (model.classes.empty() != scaling.target.has_value())
    reject("it must have either classes or a target");
  model.network = network_of(file, model, layers);
  model.network.target = scaling.target;
  require_fit(file.tensors, model.network);
  model.weights = std::move(file.tensors);
  return model;
}

/// Reads the model file at `path`, and puts its name before any complaint of `decode`.
template <class Decode>
auto decode_file(const fs::path& path, const Decode& decode) {
  std::error_code reported_on_reading;
  const fs::path file = fs::is_directory(path, reported_on_reading) ? path / kModelFileName : path;
  if (file != path && !fs::exists(file, reported_on_reading)) {
    reject(
        "{} has no {}. If its run was stopped, finish it with `paceline train --resume`, or name "
        "one of its checkpoint files",
        path.string(), kModelFileName);
  }
  Safetensors content = read_safetensors(file);
  return naming_file(file, [&] { return decode(std::move(content)); });
}

}  // namespace

void require_known_format(const char* what, int version, int newest_known) {
  if (version <= newest_known) return;
  throw NewerFormat(
      fmt::format("it has {} version {}, and this Paceline reads up to {}; use a newer Paceline",
                  what, version, newest_known));
}

void require_fit(const Tensors& tensors, const Network& network) {
  const std::vector<std::string> found = mismatches(tensors, network);
  if (!found.empty()) reject("its tensors do not fit the layers: {}", first_few(found));
}

std::string encode_model(StoredModel model) {
  if (model.checkpoint)
    add_prefixed(model.weights, kAttached, std::move(model.checkpoint->tensors));
  for (const auto& [name, tensor] : model.weights) {
    if (!all_finite(tensor.values)) fail("{} is not finite, so the model was not saved", name);
  }
  Metadata metadata{{kVersionKey, std::to_string(kFormatVersion)},
                    {kModelKey, print_model(model.network.model)},
                    {kPreprocessingKey, print_scaling({model.preprocessing, model.network.target})},
                    {kClassesKey, json(model.classes).dump()}};
  if (model.checkpoint) metadata.emplace(kCheckpointKey, model.checkpoint->text);
  metadata.emplace(kChecksumKey, checksum_of(model.weights, metadata));
  return encode_safetensors(model.weights, metadata);
}

bool is_model(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return fs::exists(path / kModelFileName, ignored);
  return path.extension() == ".safetensors" || starts_like_safetensors(MappedFile(path).text());
}

StoredModel load_model(const fs::path& path, Layers layers) {
  return decode_file(path, [&](Safetensors file) { return model_in(std::move(file), layers); });
}

StoredModel decode_model(std::string_view content, Layers layers) {
  return naming_file("the model's bytes",
                     [&] { return model_in(decode_safetensors(content), layers); });
}

std::variant<StoredModel, Tensors> load_model_or_tensors(const fs::path& path) {
  return decode_file(path, [](Safetensors file) -> std::variant<StoredModel, Tensors> {
    if (!file.metadata.contains(kVersionKey)) return std::move(file.tensors);
    return model_in(std::move(file), Layers::kEither);
  });
}

}  // namespace paceline
