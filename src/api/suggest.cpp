#include "paceline/suggest.h"

#include "advice/advice.h"
#include "api/runtime.h"
#include "recipe/recipe.h"

namespace paceline {
namespace {

std::string suggest(const std::string& source, const Data* arrays, const SuggestOptions& options) {
  return explain_bad_alloc("reading the data", [&] {
    const Labels labels = options.task == TaskKind::kAutomatic    ? Labels::kEither
                          : options.task == TaskKind::kRegression ? Labels::kTargets
                                                                  : Labels::kClasses;
    return advice::write_recipe(parse_data_settings(source, options.overrides), arrays, labels,
                                options.init, thread_count(options.compute));
  });
}

}  // namespace

std::string suggest_recipe(const std::string& data, const SuggestOptions& options) {
  return suggest(data, nullptr, options);
}

std::string suggest_recipe(const Data& data, const SuggestOptions& options) {
  return suggest("", &data, options);
}

}  // namespace paceline
