#pragma once

#include <string>

#include "support/toy_project.h"

namespace paceline::testing {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

/// Runs a shell script in `project`, where `paceline` is the program just built. Its named data
/// sets lie in sets/, and it has no mirror to download from.
Outcome run_script(const ToyProject& project, const std::string& script);

/// Runs `command` with standard error on a terminal, and returns what the terminal received.
std::string run_on_terminal(const ToyProject& project, const std::string& command, int columns);

}  // namespace paceline::testing
