#include "advice/draft.h"

#include <sstream>

#include "base/text.h"
#include "recipe/recipe.h"

namespace paceline::advice {

std::string Draft::comment_on(const std::string& key) const {
  constexpr size_t kWidth = 100;
  const auto found = reasons_.find(key);
  if (found == reasons_.end()) return "";
  std::string comment;
  for (const std::string& reason : found->second) {
    // A column's name must not end the comment.
    std::istringstream words(printable(reason));
    std::string line = "#";
    for (std::string word; words >> word; line += " " + word) {
      if (line.size() + word.size() >= kWidth && line != "#")
        comment += std::exchange(line, "#") + "\n";
    }
    comment += line + "\n";
  }
  return comment;
}

std::string Draft::text() const {
  return comment_on("") +
         print_brief_recipe(settings, [&](const std::string& key) { return comment_on(key); });
}

}  // namespace paceline::advice
