#include "paceline/suggest.h"

#include "advice/advice.h"
#include "api/runtime.h"
#include "recipe/recipe.h"

namespace paceline {

std::string suggest_recipe(const std::string& data, const SuggestOptions& options) {
  return explain_bad_alloc("reading the data", [&] {
    const Labels labels = options.task == TaskKind::kAutomatic    ? Labels::kEither
                          : options.task == TaskKind::kRegression ? Labels::kTargets
                                                                  : Labels::kClasses;
    return advice::write_recipe(parse_data_settings(data, options.overrides), labels, options.init,
                                thread_count(options.compute));
  });
}

}  // namespace paceline
