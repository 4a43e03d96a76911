#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <utility>

#include "gil.h"
#include "paceline/paceline.h"

// paceline._core, which only carries values across. The package's Python gives it its shape.
namespace paceline::python {

using AnyArray = nb::ndarray<nb::ro, nb::device::cpu>;
using FloatArray = nb::ndarray<const float, nb::c_contig, nb::device::cpu>;
using FloatArrays = std::map<std::string, FloatArray>;
using Labelling = std::variant<AnyArray, std::vector<std::string>>;

/// Keeps alive what a Samples borrows.
struct HeldSamples {
  AnyArray inputs;
  std::optional<Labelling> labels;
  Channels channels = Channels::kAutomatic;

  Samples view() const;
};

/// Likewise for Data.
struct HeldData {
  HeldSamples train;
  std::optional<HeldSamples> validation;
  std::optional<HeldSamples> test;
  std::vector<std::string> classes;
  std::vector<std::string> columns;
  std::string label_column;

  Data view() const;
};

Tensors tensors_of(const FloatArrays& arrays);

/// A NumPy array on `values`, which keeps `owner` for as long as it lives.
template <class Number, class Owner>
nb::object array_on(Number* values, const std::vector<int64_t>& shape,
                    std::unique_ptr<Owner> owner) {
  const nb::capsule keeper(owner.release(),
                           [](void* kept) noexcept { delete static_cast<Owner*>(kept); });
  const std::vector<size_t> sizes(shape.begin(), shape.end());
  return nb::ndarray<nb::numpy, Number>(values, sizes.size(), sizes.data(), keeper).cast();
}

template <class Number>
nb::object array_of(std::vector<Number> values, const std::vector<int64_t>& shape) {
  auto owner = std::make_unique<std::vector<Number>>(std::move(values));
  Number* first = owner->data();
  return array_on(first, shape, std::move(owner));
}

/// `maker(input_shape, outputs, seed)` makes a paceline._learner.Bridge. It may be None.
LearnerFactory factory_of(const nb::object& maker);

/// With the fields of paceline.Evaluation.
nb::dict dict_of(const Evaluation& evaluation);

void bind_arrays(nb::module_& module);
void bind_model(nb::module_& module);
void bind_train(nb::module_& module);

}  // namespace paceline::python
