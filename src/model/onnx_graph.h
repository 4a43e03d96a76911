#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/tensor.h"

namespace paceline {

namespace onnx {
class Model;
}

/// Builds an ONNX model node by node. Values are known by their names.
class OnnxGraph {
 public:
  using Sizes = std::vector<int64_t>;
  using Attributes = std::map<std::string, std::variant<int64_t, float, Sizes>>;

  OnnxGraph();
  ~OnnxGraph();

  /// Floats, of these sizes for each of any number of samples.
  std::string add_input(const std::string& name, const Sizes& sizes);
  /// The last node's value.
  void add_output(const std::string& name, const Sizes& sizes);

  /// An empty `name` gets a new one.
  std::string add_floats(const Tensor& tensor, std::string name = "");
  std::string add_scalar(double value) { return add_floats({{}, {static_cast<float>(value)}}); }
  std::string add_integers(const Sizes& values);

  std::string add_node(const std::string& op, const std::vector<std::string>& inputs,
                       const Attributes& attributes = {});

  /// The file's content. Throws InputError if it is beyond the format's 2 GB.
  std::string encode(const std::map<std::string, std::string>& metadata);

 private:
  std::string new_name(const std::string& kind);

  std::unique_ptr<onnx::Model> model_;
  int names_ = 0;
};

}  // namespace paceline
