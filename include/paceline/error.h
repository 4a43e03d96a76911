/// @file
/// The two exceptions.
#pragma once

#include <stdexcept>

#include "paceline/export.h"

namespace paceline {

/// The call, recipe or data is wrong. The message names the cause and the place.
class PACELINE_API InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A valid run could not finish: it diverged, a write failed, or a download did.
class PACELINE_API RunError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace paceline
