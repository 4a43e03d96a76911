// Times the C++ library for `scripts/bench interfaces`, and prints the seconds as JSON.
//
//   time_library RECIPE THREADS INPUTS LABELS u|f SIZE...
//
// INPUTS has bare bytes or floats in that shape, and LABELS 32-bit integers.

#include <paceline/paceline.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

namespace {

std::vector<char> content_of(const std::string& file) {
  std::vector<char> bytes(std::filesystem::file_size(file));
  std::ifstream(file, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

/// The mean of as many calls as last `least` seconds, and at least one.
template <class Work>
double seconds_of(const Work& work, double least = 0) {
  const auto start = std::chrono::steady_clock::now();
  for (int calls = 1;; ++calls) {
    work();
    const std::chrono::duration<double> passed = std::chrono::steady_clock::now() - start;
    if (passed.count() >= least) return passed.count() / calls;
  }
}

void time_features(const std::string& recipe, const paceline::Samples& samples, int threads) {
  constexpr double kLeast = 0.2;
  const paceline::Compute compute{.threads = threads};
  paceline::TrainResult result;
  const double call = seconds_of([&] {
    result = paceline::train({recipe}, {samples}, {.compute = compute, .write_files = false});
  });
  const paceline::Model& model = *result.model;
  paceline::Samples one = samples;
  one.inputs.shape[0] = 1;
  std::cout << "{\"training loop\": " << result.train_seconds << ", \"train\": " << call;
  const auto print = [&](const char* name, const auto& work) {
    work();
    std::cout << ", \"" << name << "\": " << seconds_of(work, kLeast);
  };
  print("evaluate", [&] { model.evaluate(samples); });
  print("predict", [&] { model.predict(samples); });
  print("predict one", [&] { model.predict(one); });
  print("save", [&] { model.save(recipe + ".safetensors"); });
  print("load", [&] { const paceline::Model loaded(recipe + ".safetensors", compute); });
  print("export", [&] { model.export_onnx(recipe + ".onnx"); });
  std::cout << "}\n";
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const std::vector<char> inputs = content_of(words.at(2));
  const std::vector<char> labels = content_of(words.at(3));
  const char kind = words.at(4)[0];
  paceline::Samples samples{.inputs = {inputs.data(), kind, kind == 'f' ? 4 : 1}};
  for (size_t word = 5; word < words.size(); ++word)
    samples.inputs.shape.push_back(std::stoll(words[word]));
  samples.labels = {labels.data(), 'i', 4, {samples.inputs.shape.at(0)}};
  time_features(words[0], samples, std::stoi(words[1]));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
