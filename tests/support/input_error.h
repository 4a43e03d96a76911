#pragma once

#include <string>

#include "paceline/error.h"

namespace paceline::testing {

/// The message of the InputError that `action` throws, for use with HasSubstr.
template <class Action>
std::string input_error_of(const Action& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(no InputError was thrown)";
}

}  // namespace paceline::testing
