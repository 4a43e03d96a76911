#pragma once

#include <paceline/paceline.h>

#include <random>
#include <vector>

/// Something to learn: three overlapping clouds of points, each further along one axis.
struct Clouds {
  static constexpr int kFeatures = 8;

  Clouds(int count, unsigned seed) {
    std::mt19937 random(seed);
    std::normal_distribution<float> noise;
    for (int sample = 0; sample < count; ++sample) {
      labels.push_back(sample % 3);
      for (int axis = 0; axis < kFeatures; ++axis)
        points.push_back(noise(random) + (axis == labels.back() ? 3.0F : 0.0F));
    }
  }

  paceline::Samples samples() const {
    return {.inputs = paceline::view_of(points, {std::ssize(labels), kFeatures}),
            .labels = paceline::view_of(labels)};
  }

  std::vector<float> points;
  std::vector<int> labels;
};
