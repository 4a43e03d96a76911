#include "cli/json.h"
#include "cli/verb.h"
#include "paceline/model.h"

namespace paceline::cli {
namespace {

Output run(const Arguments& arguments) {
  export_onnx(arguments.subject, arguments.target);
  return {arguments.json ? text_json("path", arguments.target) : ""};
}

}  // namespace

Verb export_verb() {
  const Options own{{"FILE", "", "The file to write, NAME.onnx", &Arguments::target}};
  return {"export",
          "Write a model as ONNX, with its preprocessing",
          {model_argument(), own, output_flags()},
          run};
}

}  // namespace paceline::cli
