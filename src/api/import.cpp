#include "paceline/import.h"

#include "api/runtime.h"
#include "import/import.h"

namespace paceline {

std::string import_recipe(const std::filesystem::path& file) {
  return explain_bad_alloc("importing", [&] { return importing::write_recipe(file); });
}

}  // namespace paceline
