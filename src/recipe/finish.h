#pragma once

#include "recipe/settings.h"
#include "recipe/value.h"

/// The defaults and checks that involve several keys. Each runs once its table is read.
namespace paceline {

void finish_layer(Layer& layer, const Value& written);
void finish_model(const ModelSettings& model, const Value& written);
void finish_train(TrainSettings& train, const Value& written);
void finish_optimizer(OptimizerSettings& optimizer, const Value& written);
void finish_schedule(ScheduleSettings& schedule, const Value& written);
void finish_parallel(const ParallelSettings& parallel, const Value& written);
void finish_recipe(Settings& settings, const Value& written);

/// Refuses a recipe without layers or, if none are `wanted`, one with some.
void require_layers(const Value& recipe, bool wanted);

}  // namespace paceline
