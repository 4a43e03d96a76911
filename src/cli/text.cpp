#include "cli/text.h"

#include <fmt/ranges.h>

#include "base/parsing.h"

namespace paceline::cli {
namespace {

std::string staleness_text(const Staleness& staleness) {
  std::vector<std::string> counts;
  for (size_t updates = 0; updates < staleness.histogram.size(); ++updates) {
    if (staleness.histogram[updates] > 0)
      counts.push_back(fmt::format("{}: {}", updates, grouped(staleness.histogram[updates])));
  }
  return fmt::format("gradients by updates late: {}; dropped {}", fmt::join(counts, ", "),
                     grouped(staleness.dropped));
}

}  // namespace

std::vector<Row> parallel_rows(const ParallelReport& report) {
  std::vector<Row> rows{
      {"workers", fmt::format("{}{}, {}{}", report.workers, report.simulated ? " simulated" : "",
                              report.strategy,
                              report.stages > 1 ? fmt::format(", {} stages", report.stages) : "")}};
  if (report.staleness) rows.push_back({"staleness", staleness_text(*report.staleness)});
  if (const std::optional<SimulatedStep>& step = report.simulated) {
    rows.push_back({"each step", fmt::format("{} in {:.1f} messages", format_bytes(step->bytes),
                                             step->messages)});
    rows.push_back({"estimate", fmt::format("{:.3g} ms a step, on links of {} Mbit/s and {} us",
                                            1e3 * step->seconds, step->link.megabits_per_second,
                                            step->link.latency_microseconds)});
  }
  return rows;
}

std::string csv_cell(std::string_view text) {
  std::string cell = printable(text);
  const size_t start = cell.find_first_not_of(' ');
  if (start != std::string::npos && cell.find_first_of("=+-@") == start &&
      !number_in<double>(cell)) {
    cell.insert(cell.begin(), '\'');
  }
  // Many spreadsheets also split at semicolons.
  if (cell.find_first_of(",;\"") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char character : cell) quoted.append(character == '"' ? 2 : 1, character);
  return quoted + '"';
}

std::string confusion_paragraph(const Evaluation& evaluation,
                                const std::vector<std::string>& classes) {
  return evaluation.errors ? "" : "\n" + confusion_text(evaluation.confusion, classes);
}

std::string scores(const Evaluation& evaluation) {
  if (const std::optional<Errors>& errors = evaluation.errors) {
    return fmt::format("rmse {}, mae {}, {}samples {}", rounded(errors->rmse), rounded(errors->mae),
                       errors->r2 ? fmt::format("r2 {:.4f}, ", *errors->r2) : "",
                       grouped(evaluation.samples));
  }
  return fmt::format("accuracy {}, loss {:.4g}, samples {}", percent(evaluation.accuracy),
                     evaluation.loss, grouped(evaluation.samples));
}

}  // namespace paceline::cli
