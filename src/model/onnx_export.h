#pragma once

#include <string>

#include "model/model_file.h"

namespace paceline {

/// The content of an ONNX file that takes raw values, and gives what `predict` does.
std::string encode_onnx(const StoredModel& model);

}  // namespace paceline
