#pragma once

#include <map>
#include <string>

namespace paceline {

/// Each key that an override may name, such as "train.epochs", with its meaning in a few words. A
/// layer's keys have an N for its index: "model.layers.N.filters".
std::map<std::string, std::string> recipe_key_meanings();

}  // namespace paceline
