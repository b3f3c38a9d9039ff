// How one frame becomes the network's input, and how boxes come back.
#pragma once

#include "manifest.h"

namespace ppdetectors {

struct Geometry {
  // One direction of the upright picture, and where that lies in the frame and in the input.
  struct Axis {
    int length;          // in the frame's pixels
    bool reversed;       // it runs against the frame's rows or columns
    int start, resized;  // in the input's pixels
  };

  Geometry(const Frame& frame, const Manifest& manifest);

  // From the input's pixels to the upright picture's, clipped to `inset` from its far edges.
  Box to_upright(const Box& box, float inset) const;
  // From the upright picture's pixels to the frame's.
  Box to_frame(const Box& box) const;

  bool transposed;  // the frame's rows are the upright picture's columns
  Axis x, y;
};

}  // namespace ppdetectors
