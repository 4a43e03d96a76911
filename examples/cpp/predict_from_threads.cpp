// Shares one model among threads, each of which asks for a sample at a time, as a server would.
// Run train_from_memory first.

#include <paceline/paceline.h>

#include <future>
#include <iostream>
#include <span>
#include <string>
#include <vector>

#include "clouds.h"

constexpr int kThreads = 4;
constexpr int kRequests = 1000;

int count_correct(const paceline::Model& model, const Clouds& clouds) {
  int correct = 0;
  for (int sample = 0; sample < kRequests; ++sample) {
    const auto point =
        std::span(clouds.points).subspan(sample * Clouds::kFeatures, Clouds::kFeatures);
    const paceline::Predictions answer =
        model.predict({.inputs = paceline::view_of(point, {1, Clouds::kFeatures})});
    correct += model.classes()[answer.labels[0]] == std::to_string(clouds.labels[sample]) ? 1 : 0;
  }
  return correct;
}

int main() try {
  // The callers bring the threads, so each call should take no more.
  const paceline::Model model("clouds.safetensors", {.threads = 1});
  std::vector<std::future<int>> counts(kThreads);
  for (int thread = 0; thread < kThreads; ++thread)
    counts[thread] =
        std::async(std::launch::async, count_correct, model, Clouds(kRequests, 10 + thread));
  double correct = 0;
  for (std::future<int>& count : counts) correct += count.get();
  std::cout << "accuracy " << correct / (kThreads * kRequests) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
