#pragma once

#include <string>

#include "paceline/error.h"

namespace paceline::testing {

/// The message of the RunError that `action` throws, for use with HasSubstr.
template <class Action>
std::string run_error_of(const Action& action) {
  try {
    action();
  } catch (const RunError& error) {
    return error.what();
  }
  return "(no RunError was thrown)";
}

}  // namespace paceline::testing
