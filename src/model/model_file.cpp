#include "model/model_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>

#include "base/checksum.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/wording.h"
#include "model/finite.h"
#include "model/safetensors.h"
#include "model/sizes.h"
#include "recipe/recipe.h"

namespace paceline {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr int kFormatVersion = 1;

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

// A float widens to double exactly, and JSON prints a double so that it parses back exactly.
json to_json(const Preprocessing& preprocessing) {
  return {{"shape", sizes_of(preprocessing.shape)},
          {"pad", preprocessing.pad},
          {"divisor", preprocessing.divisor},
          {"mean", preprocessing.mean},
          {"deviation", preprocessing.deviation}};
}

int parse_size(const json& value, int least) {
  // Leaves room to add the padding.
  constexpr int kMost = std::numeric_limits<int>::max() / 4;
  if (!value.is_number_unsigned() || value.get<uint64_t>() > kMost || value.get<int>() < least) {
    reject("its preprocessing has an impossible size");
  }
  return value.get<int>();
}

Shape parse_shape(const json& sizes) {
  const int channels = parse_size(sizes.at(0), 1);
  if (sizes.size() == 1) return Shape::features(channels);
  return {channels, parse_size(sizes.at(1), 1), parse_size(sizes.at(2), 1)};
}

Preprocessing parse_preprocessing(const json& stored) {
  Preprocessing parsed{.shape = parse_shape(stored.at("shape")),
                       .pad = parse_size(stored.at("pad"), 0),
                       .divisor = stored.at("divisor").get<float>(),
                       .mean = stored.at("mean").get<std::vector<float>>(),
                       .deviation = stored.at("deviation").get<std::vector<float>>()};
  const auto can_divide = [](float value) { return std::isfinite(value) && value > 0; };
  const bool consistent = std::ssize(parsed.mean) == parsed.shape.channels &&
                          parsed.deviation.size() == parsed.mean.size() &&
                          (parsed.pad == 0 || !parsed.shape.flat);
  if (!consistent || !all_finite(parsed.mean) || !can_divide(parsed.divisor) ||
      !std::all_of(parsed.deviation.begin(), parsed.deviation.end(), can_divide)) {
    reject("its preprocessing has impossible values");
  }
  return parsed;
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

void require_fit(const Tensors& tensors, const Network& network) {
  const std::vector<std::string> found = mismatches(tensors, network);
  if (!found.empty()) reject("its tensors do not fit the layers: {}", first_few(found));
}

StoredModel decode_model(Safetensors file) {
  if (!file.metadata.contains(kVersionKey)) {
    reject("it holds tensors, but no layers or classes, so it suits only `paceline train --init`");
  }
  require_intact(file);
  StoredModel model{.checkpoint = detach(file)};
  try {
    model.preprocessing = parse_preprocessing(json::parse(field(file.metadata, kPreprocessingKey)));
    model.classes = json::parse(field(file.metadata, kClassesKey)).get<Classes>();
  } catch (const json::exception& error) {
    reject("its preprocessing or classes are malformed: {}", error.what());
  }
  if (model.classes.empty()) reject("it has no classes");
  model.network =
      resolve_network(parse_model(field(file.metadata, kModelKey), "layers"),
                      model.preprocessing.padded_shape(), static_cast<int>(model.classes.size()));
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

/// Statistics of another split of the same data differ by far less than this.
bool scales_alike(const Preprocessing& one, const Preprocessing& other) {
  constexpr float kTolerance = 0.1F;
  if (one.padded_shape() != other.padded_shape() || one.pad != other.pad ||
      one.divisor != other.divisor)
    return false;
  for (size_t channel = 0; channel < one.mean.size(); ++channel) {
    const float allowed = kTolerance * one.deviation[channel];
    if (std::abs(one.mean[channel] - other.mean[channel]) > allowed ||
        std::abs(one.deviation[channel] - other.deviation[channel]) > allowed) {
      return false;
    }
  }
  return true;
}

void warn_of_other_data(const fs::path& path, const StoredModel& found, const StoredModel& wanted) {
  if (found.classes != wanted.classes) {
    log::train.warn(fmt::format("{} was trained on other classes: {}", path.string(),
                                excerpt(joined(found.classes))));
  }
  if (!scales_alike(found.preprocessing, wanted.preprocessing)) {
    log::train.warn(
        path.string() +
        " was trained on inputs of another size or scale, so its weights may do worse here "
        "at first");
  }
}

}  // namespace

void require_known_format(const char* what, int version, int newest_known) {
  if (version <= newest_known) return;
  throw NewerFormat(
      fmt::format("it has {} version {}, and this Paceline reads up to {}; use a newer Paceline",
                  what, version, newest_known));
}

std::string encode_model(StoredModel model) {
  if (model.checkpoint)
    add_prefixed(model.weights, kAttached, std::move(model.checkpoint->tensors));
  for (const auto& [name, tensor] : model.weights) {
    if (!all_finite(tensor.values)) fail("{} is not finite, so the model was not saved", name);
  }
  Metadata metadata{{kVersionKey, std::to_string(kFormatVersion)},
                    {kModelKey, print_model(model.network.model)},
                    {kPreprocessingKey, to_json(model.preprocessing).dump()},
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

StoredModel load_model(const fs::path& path) {
  return decode_file(path, decode_model);
}

Tensors load_weights(const fs::path& path, const StoredModel& wanted) {
  return decode_file(path, [&](Safetensors file) {
    if (!file.metadata.contains(kVersionKey)) {
      require_fit(file.tensors, wanted.network);
      return std::move(file.tensors);
    }
    StoredModel found = decode_model(std::move(file));
    require_fit(found.weights, wanted.network);
    warn_of_other_data(path, found, wanted);
    return std::move(found.weights);
  });
}

}  // namespace paceline
