#pragma once

#include <span>
#include <string_view>

#include "recipe/settings.h"

namespace paceline {

/// How recipes spell the values of an enumeration, in the order of its enumerators. The argument
/// only picks the enumeration.
using Names = std::span<const std::string_view>;

Names names_of(LayerType);
Names names_of(Loss);
Names names_of(InitialiserType);
Names names_of(Normalize);
Names names_of(SamplerType);
Names names_of(DecimalMark);
Names names_of(Keep);
Names names_of(Monitor);
Names names_of(OptimizerType);
Names names_of(ScheduleType);
Names names_of(ScheduleUnit);
Names names_of(Baseline);
Names names_of(StrategyType);
Names names_of(Sync);
Names names_of(ServerMode);
Names names_of(Precision);

}  // namespace paceline
