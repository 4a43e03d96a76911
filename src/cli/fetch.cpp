#include <fmt/ranges.h>

#include "cli/json.h"
#include "cli/text.h"
#include "cli/verb.h"
#include "paceline/data.h"

namespace paceline::cli {
namespace {

Output run(const Arguments& arguments) {
  const std::filesystem::path folder = fetch(arguments.subject);
  return {arguments.json ? fetch_json(arguments.subject, folder)
                         : printable(folder.string()) + "\n"};
}

}  // namespace

Verb fetch_verb() {
  const Options own{{"NAME", "", fmt::format("One of {}", fmt::join(named_data_sets(), ", ")),
                     &Arguments::subject, named_data_sets()}};
  return {"fetch",
          "Download a data set ahead of time, and print its folder",
          {own, output_flags()},
          run};
}

}  // namespace paceline::cli
