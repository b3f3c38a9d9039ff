// What the library needs of an export's manifest. ppcommon/runtime/manifest.py writes it.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ppdetectors/detector.h"

namespace ppdetectors {

struct NmsSettings {
  enum class Method { greedy, matrix, matrix_gaussian } method;
  float iou, sigma, inset;
  int candidates_per_class, max_detections;
  float exempt = INFINITY;  // those two caps do not cut what scores above this
};

// How to read a head's raw maps. ppcommon/runtime/decoding.py defines both kinds.
struct Decoding {
  enum class Kind { bins, anchors } kind;
  std::vector<int> strides;
  int bins = 0;
  bool aligned = false;
  std::vector<std::vector<std::array<float, 2>>> anchors;  // each level's widths and heights
  float alpha = 1, iou_share = 0;
};

struct SelfTest {
  struct Row {
    int prior, class_id;
    float score;
    Box box;
  };
  std::vector<Row> expected;
  float score_tolerance, box_tolerance;
};

struct Manifest {
  // Throws if it is damaged, holds a value that is unknown here, or is not for these files.
  explicit Manifest(const Model& model);

  std::string format, precision, target, input_name;
  std::vector<std::string> classes;
  std::vector<std::string> outputs;  // their names; with NMS inside, one table of detections
  int height, width, batch;
  int tile = 0;  // if it was trained on windows of larger pictures, their longer side
  bool letterbox, bicubic, nms_inside;
  float threshold, grow;
  NmsSettings nms;
  std::optional<Decoding> decoding;
  SelfTest self_test;
};

}  // namespace ppdetectors
