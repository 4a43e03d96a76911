/// @file
/// The whole public API. Its calls throw InputError when what they were given is wrong, and
/// RunError when a valid job cannot finish, which includes running out of memory.
#pragma once

#include "paceline/bench.h"
#include "paceline/data.h"
#include "paceline/error.h"
#include "paceline/import.h"
#include "paceline/inspect.h"
#include "paceline/model.h"
#include "paceline/suggest.h"
#include "paceline/train.h"
