// Trains on vectors in memory. A callback halves the rate whenever validation shows no gain, and
// stops the run the fourth time.

#include <paceline/paceline.h>

#include <cmath>
#include <iostream>

#include "clouds.h"

constexpr const char* kRecipe = R"(
model.layers = [{ type = "dense", units = 32 }, { type = "relu" }, { type = "dense", units = 3 }]
train = { epochs = 1000, batch_size = 64, monitor = "loss" }
optimizer = { type = "adam", learning_rate = 0.01 }
)";

int main() try {
  const Clouds training(6000, 1);
  const Clouds validation(1500, 2);

  double lowest_loss = INFINITY;
  int cuts = 0;
  const auto steer = [&](const paceline::Progress& progress, paceline::Control& control) {
    const double loss = progress.validation->loss;
    std::cout << "epoch " << progress.epoch << ": rate " << control.learning_rate << ", loss "
              << loss << '\n';
    if (loss < lowest_loss) {
      lowest_loss = loss;
      return;
    }
    control.learning_rate /= 2;
    control.stop = ++cuts == 4;
  };

  const paceline::TrainResult result = paceline::train(
      {.text = kRecipe}, {.train = training.samples(), .validation = validation.samples()},
      {.steer = steer, .write_files = false});
  std::cout << "accuracy " << result.validation->accuracy << '\n';
  result.model->save("clouds.safetensors");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
