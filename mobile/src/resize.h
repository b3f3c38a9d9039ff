// From a frame to the network's input in one pass: colour, resize, turn, mirror and letterbox.
//
// The resize is OpenCV's. Each row of the frame that is needed is resized once, along its length,
// and four such rows are blended into a line. Lines are written out four at a time, so that they
// can go down the input's columns as cheaply as along its rows.
#pragma once

#include <vector>

#include "backend.h"
#include "geometry.h"
#include "simd.h"

namespace ppdetectors {

class Resizer {
 public:
  explicit Resizer(const Manifest& manifest);
  void resize(const Frame& frame, const Geometry& geometry, const Input& input);

 private:
  // Which four pixels in a row make each pixel of the result, and how much of each.
  struct Taps {
    std::vector<std::size_t> first;  // times the size of a pixel
    std::vector<Shorts> weights;
    int count = 0;
  };

  static constexpr int kRun = 8;  // pixels that a loop makes at a time; rows are padded to it

  std::size_t pitch() const { return (along_.count + kRun - 1) / kRun * kRun; }
  void plan(const Geometry::Axis& axis, Taps& taps) const;
  void resize_row(const std::uint8_t* rgba, Floats* out) const;
  void make_line(const Frame& frame, int line, Floats* out);

  int width_, height_;
  bool bicubic_;
  Taps along_, across_;  // the frame's rows
  std::vector<std::uint8_t> rgba_;
  std::vector<Floats> rows_, lines_;  // four of each, of RGBA pixels
  int held_[4];                       // the frame's row that each of `rows_` was made from
};

}  // namespace ppdetectors
