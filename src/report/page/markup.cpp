#include "report/page/markup.h"

#include "base/text.h"

namespace paceline::page {

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : printable_lines(text)) {
    if (std::string_view("&<>\"'").find(letter) == std::string_view::npos) {
      safe += letter;
    } else {
      safe += fmt::format("&#{};", int{letter});
    }
  }
  return safe;
}

Html card(std::string_view title, std::string_view note, const Html& content) {
  if (content.empty()) return {};
  return markup("<section><h2>{}</h2><p class=note>{}</p>{}</section>\n", title, note, content);
}

Html table(const std::vector<std::string>& headings, const std::vector<std::vector<Html>>& rows) {
  if (rows.empty()) return {};
  const auto kind = [&](size_t column) {
    return headings[column].starts_with('>') ? "number" : "name";
  };
  Html lines = markup("<tr>");
  for (size_t column = 0; column < headings.size(); ++column) {
    lines += markup("<th class={}>{}", kind(column),
                    headings[column].substr(headings[column].starts_with('>') ? 1 : 0));
  }
  for (const std::vector<Html>& row : rows) {
    lines += markup("\n<tr>");
    for (size_t column = 0; column < row.size(); ++column)
      lines += markup("<td class={}>{}", kind(column), row[column]);
  }
  return markup("<div class=scroll><table class=list>{}</table></div>", lines);
}

Html text(std::string_view plain) {
  return markup("{}", plain);
}

Html bar(double share, std::string_view figure) {
  return markup(
      R"(<span class=gauge><span class=bar><i style="width:{:.1f}%"></i></span>{}</span>)",
      100 * share, figure);
}

}  // namespace paceline::page
