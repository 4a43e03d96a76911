#include "paceline/keys.h"

#include "recipe/recipe.h"

namespace paceline {

std::map<std::string, std::string> recipe_key_meanings() {
  std::map<std::string, std::string> meanings;
  for (const KeyHelp& help : recipe_keys()) {
    // Such as schedule.gamma, which is declared again for another type.
    std::string& meaning = meanings[help.key];
    meaning += (meaning.empty() ? "" : ", or ") + help.meaning;
  }
  return meanings;
}

}  // namespace paceline
