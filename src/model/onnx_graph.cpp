#include "model/onnx_graph.h"

#include <onnx.pb.h>

#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace paceline {
namespace {

// Those of ONNX 1.8, which runtimes since 2020 read.
constexpr int kIrVersion = 7;
constexpr int kOperatorSet = 13;

void describe(onnx::ValueInfo& value, const std::string& name, const OnnxGraph::Sizes& sizes) {
  value.set_name(name);
  onnx::TensorType& type = *value.mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx::FLOAT);
  type.mutable_shape()->add_dim()->set_dim_param("N");
  for (const int64_t size : sizes) type.mutable_shape()->add_dim()->set_dim_value(size);
}

template <class Value>
void fill(onnx::Tensor& tensor, const std::string& name, const OnnxGraph::Sizes& sizes,
          const std::vector<Value>& values) {
  tensor.set_name(name);
  tensor.set_data_type(std::is_same_v<Value, float> ? onnx::FLOAT : onnx::INT64);
  tensor.mutable_dims()->Add(sizes.begin(), sizes.end());
  tensor.set_raw_data(values.data(), values.size() * sizeof(Value));
}

void set_value(onnx::Attribute& attribute, int64_t value) {
  attribute.set_type(onnx::Attribute::INT);
  attribute.set_i(value);
}

void set_value(onnx::Attribute& attribute, float value) {
  attribute.set_type(onnx::Attribute::FLOAT);
  attribute.set_f(value);
}

void set_value(onnx::Attribute& attribute, const OnnxGraph::Sizes& values) {
  attribute.set_type(onnx::Attribute::INTS);
  attribute.mutable_ints()->Add(values.begin(), values.end());
}

}  // namespace

OnnxGraph::OnnxGraph() : model_(std::make_unique<onnx::Model>()) {
  model_->set_ir_version(kIrVersion);
  model_->set_producer_name("paceline");
  onnx::OperatorSet& standard = *model_->add_opset_import();
  standard.set_domain("");
  standard.set_version(kOperatorSet);
  model_->mutable_graph()->set_name("paceline");
}

OnnxGraph::~OnnxGraph() = default;

std::string OnnxGraph::add_input(const std::string& name, const Sizes& sizes) {
  describe(*model_->mutable_graph()->add_input(), name, sizes);
  return name;
}

void OnnxGraph::add_output(const std::string& name, const Sizes& sizes) {
  onnx::Graph& graph = *model_->mutable_graph();
  graph.mutable_node()->rbegin()->set_output(0, name);
  describe(*graph.add_output(), name, sizes);
}

std::string OnnxGraph::add_floats(const Tensor& tensor, std::string name) {
  if (name.empty()) name = new_name("constant");
  fill(*model_->mutable_graph()->add_initializer(), name, tensor.shape, tensor.values);
  return name;
}

std::string OnnxGraph::add_integers(const Sizes& values) {
  std::string name = new_name("constant");
  fill(*model_->mutable_graph()->add_initializer(), name, {std::ssize(values)}, values);
  return name;
}

std::string OnnxGraph::add_node(const std::string& op, const std::vector<std::string>& inputs,
                                const Attributes& attributes) {
  onnx::Node& node = *model_->mutable_graph()->add_node();
  node.set_op_type(op);
  for (const std::string& input : inputs) node.add_input(input);
  for (const auto& [name, value] : attributes) {
    onnx::Attribute& attribute = *node.add_attribute();
    attribute.set_name(name);
    std::visit([&](const auto& own) { set_value(attribute, own); }, value);
  }
  node.add_output(new_name(op));
  return node.output(0);
}

std::string OnnxGraph::encode(const std::map<std::string, std::string>& metadata) {
  for (const auto& [key, value] : metadata) {
    onnx::Property& property = *model_->add_metadata_props();
    property.set_key(key);
    property.set_value(value);
  }
  if (const size_t size = model_->ByteSizeLong(); size > INT32_MAX) {
    reject("the model takes {}, but an ONNX file holds at most 2 GB",
           format_bytes(static_cast<double>(size)));
  }
  return model_->SerializeAsString();
}

std::string OnnxGraph::new_name(const std::string& kind) {
  return fmt::format("{}_{}", kind, names_++);
}

}  // namespace paceline
