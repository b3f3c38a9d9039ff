#include "self_test.h"

#include <algorithm>
#include <cmath>

namespace ppdetectors {
namespace {

void draw_pattern(const Input& input, int height, int width) {
  for (int c = 0; c < 3; ++c) {
    float* out = input.data + c * input.plane_stride;
    for (int y = 0; y < height; ++y)
      for (int x = 0; x < width; ++x)
        *out++ = (x / 37 * 89 + y / 29 * 151 + c * (x / 61 + y / 43) * 67 + x * y % 23) % 256;
  }
}

bool near(const Box& a, const Box& b, float tolerance) {
  return std::abs(a.left - b.left) <= tolerance && std::abs(a.top - b.top) <= tolerance &&
         std::abs(a.right - b.right) <= tolerance && std::abs(a.bottom - b.bottom) <= tolerance;
}

}  // namespace

void run_self_test(const Manifest& manifest, Backend& backend, Decoder& decoder) {
  draw_pattern(backend.input(), manifest.height, manifest.width);
  backend.run();
  decoder.read(backend);

  const SelfTest& test = manifest.self_test;
  float lowest = 1;
  for (const auto& row : test.expected) lowest = std::min(lowest, row.score);
  std::vector<Candidate> found;
  decoder.collect(lowest - test.score_tolerance - 1e-6f, found);
  for (const auto& row : test.expected) {
    const auto matches = [&](const Candidate& candidate) {
      return (manifest.nms_inside || candidate.prior == row.prior) &&
             candidate.class_id == row.class_id &&
             std::abs(candidate.score - row.score) <= test.score_tolerance &&
             near(decoder.box(candidate.prior), row.box, test.box_tolerance);
    };
    if (std::none_of(found.begin(), found.end(), matches))
      throw Error("The self-test failed: on this runtime and processor, the " + manifest.precision +
                  " model lacks a box with score " + std::to_string(row.score) +
                  " that its checkpoint gave.");
  }
}

}  // namespace ppdetectors
