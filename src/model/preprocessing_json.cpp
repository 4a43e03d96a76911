#include "model/preprocessing_json.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/finite.h"

namespace paceline {
namespace {

using nlohmann::json;
using Use = Column::Use;

json table_json(const TableLayout& table) {
  json columns = json::array();
  for (const Column& column : table.columns) {
    json& added = columns.emplace_back(json{{"name", column.name}, {"use", column.use_name()}});
    if (column.use == Use::kCategory) added["categories"] = column.categories;
    if (column.fill) added["fill"] = *column.fill;
  }
  return {{"columns", columns},
          {"header", table.named},
          {"delimiter", std::string(1, table.delimiter)},
          {"decimal", std::string(table.decimal != 0 ? 1 : 0, table.decimal)}};
}

void require_possible(bool holds) {
  if (!holds) reject("its preprocessing has impossible values");
}

int parse_size(const json& value, int least) {
  // Leaves room to add the padding.
  constexpr int kMost = std::numeric_limits<int>::max() / 4;
  if (!value.is_number_unsigned() || value.get<uint64_t>() > kMost || value.get<int>() < least) {
    reject("its preprocessing has an impossible size");
  }
  return value.get<int>();
}

Shape parse_shape(const json& sizes) {
  const int channels = parse_size(sizes.at(0), 1);
  if (sizes.size() == 1) return Shape::features(channels);
  const Shape shape{channels, parse_size(sizes.at(1), 1), parse_size(sizes.at(2), 1)};
  require_possible(shape.pixels() <= INT32_MAX);
  return shape;
}

Column parse_column(const json& stored) {
  const auto* use = std::ranges::find(Column::kUseNames, stored.at("use").get<std::string>());
  require_possible(use != Column::kUseNames.end());
  Column column{stored.at("name"), static_cast<Use>(use - Column::kUseNames.begin())};
  if (!column.is_input()) return column;
  const float fill = column.fill.emplace(stored.at("fill").get<float>());
  if (column.use == Use::kCategory) stored.at("categories").get_to(column.categories);
  require_possible(column.use == Use::kNumber
                       ? std::isfinite(fill)
                       : fill >= 0 && fill < static_cast<float>(column.features()));
  return column;
}

TableLayout parse_table(const json& stored, const Shape& shape) {
  const std::string decimal = stored.at("decimal");
  TableLayout table{.named = stored.at("header"),
                    .decimal = decimal[0],
                    .delimiter = stored.at("delimiter").get<std::string>()[0]};
  for (const json& column : stored.at("columns")) table.columns.push_back(parse_column(column));
  require_possible(table.delimiter > 0 && (decimal.empty() || decimal == "." || decimal == ",") &&
                   table.features() == shape.size() && table.names_for(Use::kLabel).size() == 1);
  return table;
}

bool can_divide(double value) {
  return std::isfinite(value) && value > 0;
}

Preprocessing parse_input(const json& stored) {
  Preprocessing parsed{.shape = parse_shape(stored.at("shape")),
                       .pad = parse_size(stored.at("pad"), 0),
                       .divisor = stored.at("divisor").get<float>(),
                       .mean = stored.at("mean").get<std::vector<float>>(),
                       .deviation = stored.at("deviation").get<std::vector<float>>(),
                       .from_rows = stored.value("from_rows", false)};
  require_possible(std::ssize(parsed.mean) == parsed.shape.channels &&
                   parsed.deviation.size() == parsed.mean.size() &&
                   (parsed.pad == 0 || !parsed.shape.flat) && all_finite(parsed.mean) &&
                   can_divide(parsed.divisor) && std::ranges::all_of(parsed.deviation, can_divide));
  if (stored.contains("table")) parsed.table = parse_table(stored.at("table"), parsed.shape);
  if (stored.contains("ink")) {
    const Ink& ink = parsed.ink.emplace(
        Ink{parse_size(stored.at("ink").at("background"), 0), stored.at("ink").at("extent")});
    require_possible(ink.background <= 255 && ink.extent > 0 && ink.extent <= 1);
  }
  return parsed;
}

TargetScale parse_target(const json& stored) {
  const TargetScale scale{stored.at("mean"), stored.at("deviation")};
  require_possible(can_divide(scale.deviation));
  return scale;
}

}  // namespace

// A float widens to double exactly, and JSON prints a double so that it parses back exactly.
std::string print_scaling(const Scaling& scaling) {
  const Preprocessing& input = scaling.input;
  json stored{{"shape", input.shape.sizes()},
              {"pad", input.pad},
              {"divisor", input.divisor},
              {"mean", input.mean},
              {"deviation", input.deviation}};
  if (input.from_rows) stored["from_rows"] = true;
  if (!input.table.columns.empty()) stored["table"] = table_json(input.table);
  if (input.ink)
    stored["ink"] = {{"background", input.ink->background}, {"extent", input.ink->extent}};
  if (scaling.target)
    stored["target"] = {{"mean", scaling.target->mean}, {"deviation", scaling.target->deviation}};
  return stored.dump();
}

Scaling parse_scaling(const std::string& text) {
  try {
    const json stored = json::parse(text);
    Scaling scaling{parse_input(stored)};
    if (stored.contains("target")) scaling.target = parse_target(stored.at("target"));
    return scaling;
  } catch (const json::exception& error) {
    reject("its preprocessing is malformed: {}", error.what());
  }
}

}  // namespace paceline
