#include "paceline/import.h"

#include "cli/json.h"
#include "cli/verb.h"

namespace paceline::cli {
namespace {

Output run(const Arguments& arguments) {
  const std::string recipe = import_recipe(arguments.subject);
  return {arguments.json ? text_json("recipe", recipe) : recipe};
}

}  // namespace

Verb import_verb() {
  const Options own{{"FILE", "", "A Caffe solver or a Rudra .cfg", &Arguments::subject}};
  return {"import", "Print a Caffe or Rudra job as a recipe", {own, output_flags()}, run};
}

}  // namespace paceline::cli
