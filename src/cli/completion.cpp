#include <map>
#include <string_view>

#include "base/error.h"
#include "base/wording.h"
#include "cli/verb.h"

namespace paceline::cli {
namespace {

const std::map<std::string, std::string_view> kScripts{
    {
        "bash",
#include "paceline.bash.inc"
    },
    {
        "fish",
#include "paceline.fish.inc"
    },
    {
        "zsh",
#include "paceline.zsh.inc"
    },
};

std::vector<std::string> shells() {
  std::vector<std::string> names;
  names.reserve(kScripts.size());
  for (const auto& [shell, script] : kScripts) names.push_back(shell);
  return names;
}

Output run(const Arguments& arguments) {
  const auto script = kScripts.find(arguments.subject);
  if (script == kScripts.end())
    reject("SHELL must be one of {}, not {}", joined(shells()), excerpt(arguments.subject));
  return {std::string(script->second)};
}

}  // namespace

Verb completion_verb() {
  const Options own{{"SHELL", "", "One of " + joined(shells()), &Arguments::subject, shells()}};
  return {"completion", "Print the script that completes these commands in a shell", {own}, run};
}

}  // namespace paceline::cli
