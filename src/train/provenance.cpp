#include "train/provenance.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/checksum.h"
#include "base/wording.h"
#include "recipe/recipe.h"

namespace paceline {
namespace {

using Values = std::map<std::string, std::string>;

bool sets_length(std::string_view key) {
  constexpr std::string_view kKeys[] = {"train.epochs", "train.steps", "schedule.stop_below",
                                        "early_stopping.patience",
                                        "early_stopping.patience_increase"};
  return std::ranges::contains(kKeys, key);
}

}  // namespace

void add_fingerprints(Values& data, const std::string& split, const Dataset& samples) {
  const std::span bytes(static_cast<const std::byte*>(samples.values),
                        samples.size * samples.sample_bytes());
  data[split + " samples"] = fmt::format("{} of {} with {}", samples.size, samples.shape.text(),
                                         Checksum().add(bytes).text());
  data[split + " labels"] = Checksum().add(samples.labels).add(samples.targets).text();
}

Provenance trace_provenance(Settings settings, const Dataset& training, const Dataset* validation,
                            const Classes& classes) {
  settings.data.source.clear();
  settings.data.test.clear();
  if (auto* path = std::get_if<std::string>(&settings.data.validation)) *path = "a path";
  Provenance provenance{std::move(settings), {{"classes", joined(classes)}}};
  add_fingerprints(provenance.data, "training", training);
  if (validation != nullptr) add_fingerprints(provenance.data, "validation", *validation);
  return provenance;
}

Differences differences(const Provenance& before, const Provenance& now) {
  Differences found;
  for (const auto& [part, was, is] : changes_between(before.data, now.data))
    found.binding.push_back(fmt::format("the data's {} were {}, and are now {}", part, was, is));
  for (const auto& [key, was, is] :
       changes_between(recipe_values(before.settings), recipe_values(now.settings))) {
    if (key == "train.checkpoint_every") continue;
    (sets_length(key) ? found.of_length : found.binding)
        .push_back(fmt::format("{} was {}, and is now {}", key, was, is));
  }
  return found;
}

}  // namespace paceline
