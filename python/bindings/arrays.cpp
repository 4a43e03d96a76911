#include "bindings.h"

namespace paceline::python {
namespace {

char kind_of(const AnyArray& array) {
  using enum nb::dlpack::dtype_code;
  const auto code = static_cast<nb::dlpack::dtype_code>(array.dtype().code);
  return code == Float ? 'f' : code == Int ? 'i' : code == UInt ? 'u' : code == Bool ? 'b' : '?';
}

template <class Array>
std::vector<int64_t> shape_of(const Array& array) {
  return {array.shape_ptr(), array.shape_ptr() + array.ndim()};
}

ArrayView borrow(const AnyArray& array) {
  ArrayView view{array.data(), kind_of(array), static_cast<int>(array.itemsize()), shape_of(array)};
  for (size_t axis = 0; axis < array.ndim(); ++axis)
    view.strides.push_back(array.stride(axis) * view.bytes);
  return view;
}

std::optional<Samples> view_if_any(const std::optional<HeldSamples>& held) {
  return held ? std::optional(held->view()) : std::nullopt;
}

}  // namespace

Samples HeldSamples::view() const {
  Samples samples{.inputs = borrow(inputs), .channels = channels};
  if (!labels) return samples;
  if (const auto* numbers = std::get_if<AnyArray>(&*labels)) {
    samples.labels = borrow(*numbers);
  } else {
    samples.names = std::get<std::vector<std::string>>(*labels);
  }
  return samples;
}

Data HeldData::view() const {
  return {train.view(), view_if_any(validation), view_if_any(test), classes, columns, label_column};
}

Tensors tensors_of(const FloatArrays& arrays) {
  Tensors tensors;
  for (const auto& [name, array] : arrays)
    tensors[name] = {shape_of(array), {array.data(), array.data() + array.size()}};
  return tensors;
}

void bind_arrays(nb::module_& module) {
  using namespace nb::literals;
  nb::enum_<Channels>(module, "Channels")
      .value("auto", Channels::kAutomatic)
      .value("first", Channels::kFirst)
      .value("last", Channels::kLast);
  nb::class_<HeldSamples>(module, "Samples")
      .def(nb::init<AnyArray, std::optional<Labelling>, Channels>(), "inputs"_a, "labels"_a.none(),
           "channels"_a);
  nb::class_<HeldData>(module, "Data")
      .def(nb::init<HeldSamples, std::optional<HeldSamples>, std::optional<HeldSamples>,
                    std::vector<std::string>, std::vector<std::string>, std::string>(),
           "train"_a, "validation"_a.none(), "test"_a.none(), "classes"_a, "columns"_a,
           "label_column"_a);
}

}  // namespace paceline::python
