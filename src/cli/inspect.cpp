#include "paceline/inspect.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/wording.h"
#include "cli/json.h"
#include "cli/text.h"
#include "cli/verb.h"

namespace paceline::cli {
namespace {

std::string shape_text(const std::vector<int64_t>& sizes) {
  return fmt::format("{}", fmt::join(sizes, "x"));
}

std::string network_text(const NetworkReport& network) {
  const auto unless_zero = [](int64_t count) { return count == 0 ? "" : grouped(count); };
  std::vector<Row> rows{{"layer", "type", "output", "parameters", "FLOPs"},
                        {"", "input", shape_text(network.input)}};
  for (const LayerReport& layer : network.layers) {
    rows.push_back({layer.name, layer.type, shape_text(layer.output), unless_zero(layer.parameters),
                    unless_zero(layer.flops)});
  }
  rows.push_back({"total", "", "", grouped(network.parameters), grouped(network.flops)});
  return "Layers (FLOPs of one sample's forward pass)\n" + table(rows, "<<<");
}

std::string card_plan_text(const PlanReport& plan) {
  std::vector<Row> rows;
  for (const std::string& op : plan.phases.front().ops) rows.push_back({op});
  return fmt::format("Plan (cuda, memory {} on the card and {} on the host, besides the data)\n{}",
                     format_bytes(plan.card_bytes), format_bytes(plan.memory_bytes),
                     table(rows, "<"));
}

std::string plan_text(const PlanReport& plan) {
  if (plan.device != "cpu") return card_plan_text(plan);
  std::vector<Row> rows{{"phase", "split by", "op"}};
  for (size_t index = 0; index < plan.phases.size(); ++index) {
    Row start{std::to_string(index + 1), plan.phases[index].split};
    for (const std::string& op : plan.phases[index].ops) {
      rows.push_back({start[0], start[1], op});
      start = {"", ""};
    }
  }
  return fmt::format("Plan ({}, threads {}, tile {}, memory {} besides the data)\n{}", plan.simd,
                     plan.threads, plan.tile, format_bytes(plan.memory_bytes), table(rows, "><<"));
}

std::string data_text(const DataReport& data, const std::vector<std::string>& classes) {
  std::vector<Row> rows{{classes.empty() ? "" : "class"}};
  for (const std::string& name : classes) rows.push_back({printable(name)});
  rows.push_back({"total"});
  for (const SplitReport& split : data.splits) {
    rows.front().push_back(split.name);
    for (size_t label = 0; label < classes.size(); ++label) {
      rows[label + 1].push_back(grouped(split.counts[label]));
    }
    rows.back().push_back(grouped(split.samples));
  }
  return fmt::format(
      "Data (samples of {} {}s, {})\n{}", shape_text(data.shape), data.element,
      classes.empty() ? "a number as the label" : fmt::format("{} classes", classes.size()),
      table(rows, "<"));
}

/// Neighbours that are numbers share a line, since there may be thousands.
std::string columns_text(const std::vector<ColumnReport>& columns) {
  constexpr ptrdiff_t kMostListed = 30;
  std::vector<Row> rows;
  for (auto first = columns.begin(); first != columns.end();) {
    const auto run_end = std::find_if(
        first, columns.end(), [](const ColumnReport& column) { return column.use != "number"; });
    const auto end = run_end - first > kMostListed ? run_end : first + 1;
    rows.push_back({printable(end - first > 1 ? first->name + " to " + end[-1].name : first->name),
                    first->use, printable(excerpt(joined(first->categories)))});
    first = end;
  }
  return "Columns\n" + table(rows, "<<<");
}

std::string inspect_text(const Inspection& inspection) {
  std::vector<std::string> parts;
  if (inspection.recipe) parts.push_back(printable_lines(*inspection.recipe));
  if (inspection.network) parts.push_back(network_text(*inspection.network));
  if (inspection.plan) parts.push_back(plan_text(*inspection.plan));
  if (!inspection.columns.empty()) parts.push_back(columns_text(inspection.columns));
  if (inspection.data) {
    parts.push_back(data_text(*inspection.data, inspection.classes));
  } else if (inspection.network && inspection.classes.empty()) {
    parts.emplace_back("It predicts a number.\n");
  } else if (inspection.network) {
    parts.push_back(printable(fmt::format("Classes: {}", fmt::join(inspection.classes, ", "))) +
                    "\n");
  } else {
    parts.emplace_back("# The recipe names no data. Give --data to see its shapes and plan.\n");
  }
  return fmt::format("{}", fmt::join(parts, "\n"));
}

Output run(const Arguments& arguments) {
  const Inspection inspection = inspect(arguments.recipe(), arguments.compute());
  return {arguments.json ? inspect_json(inspection) : inspect_text(inspection)};
}

}  // namespace

Verb inspect_verb() {
  const Options own{{"SUBJECT", "", "A recipe, a model or data", &Arguments::subject}};
  return {"inspect",
          "Describe a recipe, a model or data",
          {own, recipe_flags(), data_flags(), compute_flags(), output_flags()},
          run};
}

}  // namespace paceline::cli
