#include "model/starting_weights.h"

#include <cmath>

#include "base/error.h"
#include "base/log.h"
#include "base/wording.h"
#include "graph/initialise.h"

namespace paceline {
namespace {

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

bool reads_alike(const TableLayout& one, const TableLayout& other) {
  const auto inputs_of = [](const TableLayout& table) {
    std::vector<std::pair<std::string, std::vector<std::string>>> inputs;
    for (const Column& column : table.columns) {
      if (column.is_input()) inputs.emplace_back(column.name, column.categories);
    }
    return inputs;
  };
  return !one.named || !other.named || inputs_of(one) == inputs_of(other);
}

void warn_of_other_data(const std::string& file, bool renews, const StoredModel& found,
                        const StoredModel& wanted) {
  if (found.classes != wanted.classes && !renews) {
    log::train.warn(
        fmt::format("{} was trained on other classes: {}; --new-last-layer starts afresh for these",
                    file, excerpt(joined(found.classes))));
  }
  if (!reads_alike(found.preprocessing.table, wanted.preprocessing.table)) {
    log::train.warn(file +
                    " was trained on other columns or categories, or on another order of them");
  } else if (!scales_alike(found.preprocessing, wanted.preprocessing)) {
    log::train.warn(file +
                    " was trained on inputs of another size or scale, so its weights may do worse "
                    "here at first");
  }
}

void renew_last_layer(Tensors& tensors, const Network& network, int64_t seed) {
  const auto is_of_last_layer = [&](const auto& entry) {
    return network.is_of_last_layer(entry.first);
  };
  std::erase_if(tensors, is_of_last_layer);
  if (tensors.empty()) reject("with a new last layer, none of its tensors would be used");
  for (auto& drawn : initial_weights(network, seed)) {
    if (is_of_last_layer(drawn)) tensors.insert(std::move(drawn));
  }
  log::train.info(fmt::format("note: layer {}, the last, starts afresh", network.last_layer()));
}

std::variant<StoredModel, Tensors> load(const Start& start) {
  if (const auto* model = std::get_if<const StoredModel*>(&start.source)) return **model;
  if (const auto* tensors = std::get_if<const Tensors*>(&start.source)) return **tensors;
  return load_model_or_tensors(std::get<std::filesystem::path>(start.source));
}

}  // namespace

Tensors starting_weights(const StoredModel& wanted, const Start& start, int64_t seed) {
  if (!start.is_given()) return initial_weights(wanted.network, seed);
  const auto* file = std::get_if<std::filesystem::path>(&start.source);
  const std::string name = file != nullptr ? file->string() : "the starting model";
  std::variant<StoredModel, Tensors> loaded = load(start);
  auto* found = std::get_if<StoredModel>(&loaded);
  Tensors& tensors = found != nullptr ? found->weights : std::get<Tensors>(loaded);
  const bool renews =
      start.new_last_layer || (found != nullptr && found->classes.size() != wanted.classes.size() &&
                               !wanted.network.layers.empty());
  naming_file(name, [&] {
    if (renews) renew_last_layer(tensors, wanted.network, seed);
    require_fit(tensors, wanted.network);
  });
  if (found != nullptr) warn_of_other_data(name, renews, *found, wanted);
  return std::move(tensors);
}

}  // namespace paceline
