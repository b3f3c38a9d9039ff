// A view of one picture in memory. It owns nothing.
#pragma once

#include <cstddef>

namespace ppdetectors {

struct Bytes {
  const void* data = nullptr;
  std::size_t size = 0;
};

struct Plane {
  Bytes bytes;
  int row_stride = 0;    // bytes from one row to the next
  int pixel_stride = 1;  // bytes from one pixel to the next
};

struct Frame {
  enum class Format { rgb, rgba, yuv420 };
  static constexpr int kMaxSide = 16384;

  // A `row_stride` of 0 means that rows have no padding.
  static Frame rgb(Bytes pixels, int width, int height, int row_stride = 0);
  static Frame rgba(Bytes pixels, int width, int height, int row_stride = 0);
  static Frame nv21(Bytes pixels, int width, int height, int row_stride = 0);
  static Frame nv12(Bytes pixels, int width, int height, int row_stride = 0);
  // Android's YUV_420_888, or any other layout with one U and one V for each 2×2 pixels.
  static Frame yuv420(Plane y, Plane u, Plane v, int width, int height);

  Format format = Format::rgb;
  int width = 0, height = 0;
  Plane planes[3];

  int rotation = 0;          // clockwise degrees that make it upright: 0, 90, 180 or 270
  bool mirror = false;       // after that turn, swap left and right
  bool video_range = false;  // Y is from 16 to 235, as decoded video has; cameras use 0 to 255
};

}  // namespace ppdetectors
