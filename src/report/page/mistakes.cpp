#include <resolv.h>

#include <algorithm>

#include "base/text.h"
#include "data/images/codecs.h"
#include "report/page/sections.h"

namespace paceline::page {
namespace {

std::string base64(const std::string& bytes) {
  std::string text(4 * (bytes.size() / 3 + 2), '\0');
  text.resize(b64_ntop(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), text.data(),
                       text.size()));
  return text;
}

std::string thumbnail(const Dataset& data, uint32_t row) {
  constexpr int kLongestSide = 128;
  const int longest = std::max({data.shape.height, data.shape.width, kLongestSide});
  const auto shrunk = [&](int64_t side) {
    return static_cast<int>(std::max<int64_t>(1, side * kLongestSide / longest));
  };
  return base64(encode_png(
      resized(picture_of(data, row), shrunk(data.shape.height), shrunk(data.shape.width))));
}

/// Within its split, so that a page that is passed on tells nothing of the folders above.
std::string name_of_sample(const Dataset& data, uint32_t row) {
  if (!data.files.empty())
    return std::filesystem::path(data.files[row]).lexically_relative(data.origin);
  if (data.lines.empty()) return fmt::format("sample {}", row);
  return fmt::format("line {}{}", data.lines[row],
                     data.ids.empty() ? "" : ": " + data.ids.front()[row]);
}

/// One mistake in words.
struct Caption {
  Caption(const Dataset& data, const Classes& classes, const Outcome& mistake)
      : sample(name_of_sample(data, mistake.row)),
        truth(classes.empty() ? rounded(data.targets[mistake.row])
                              : classes[data.labels[mistake.row]]),
        guess(classes.empty() ? rounded(mistake.value) : classes[mistake.guess]),
        figure(classes.empty() ? rounded(mistake.value - data.targets[mistake.row])
                               : percent(mistake.value, 1)) {}

  std::string sample;
  std::string truth;
  std::string guess;
  /// The error, or the guess's probability.
  std::string figure;
};

Html gallery(const Examined& examined, const Classes& classes) {
  Html figures;
  for (const Outcome& mistake : examined.findings.worst) {
    const Caption caption(*examined.data, classes, mistake);
    figures += markup(
        R"(<figure><img alt="" src="data:image/png;base64,{0}"><figcaption><b title="{1}">{1}</b>)"
        R"(<span class=guess title="{2}">as {2}</span><span>{3}</span><small title="{4}">{4}</small></figcaption></figure>)",
        thumbnail(*examined.data, mistake.row), caption.truth, caption.guess, caption.figure,
        caption.sample);
  }
  return markup("<div class=gallery>{}</div>", figures);
}

Html listing(const Examined& examined, const Classes& classes) {
  std::vector<std::vector<Html>> rows;
  for (const Outcome& mistake : examined.findings.worst) {
    const Caption caption(*examined.data, classes, mistake);
    rows.push_back(
        {text(caption.sample), text(caption.truth), text(caption.guess), text(caption.figure)});
  }
  return classes.empty() ? table({"Sample", ">True", ">Predicted", ">Error"}, rows)
                         : table({"Sample", "True class", "Predicted", ">Probability"}, rows);
}

}  // namespace

Html mistakes_card(const Examined& examined, const Classes& classes) {
  constexpr const char* kTitle = "Worst mistakes";
  if (examined.findings.worst.empty())
    return card(kTitle, "", markup("<p>None among the {} samples.</p>", examined.split));
  return card(kTitle,
              fmt::format("The {} samples with the highest loss. Wrong labels often show up here.",
                          examined.split),
              examined.data->shape.flat ? listing(examined, classes) : gallery(examined, classes));
}

}  // namespace paceline::page
