#include "resize.h"

#include <algorithm>
#include <cmath>

#include "colour.h"

namespace ppdetectors {
namespace {

using Rgba = std::uint8_t[4];
constexpr float kOne = 1 << 14;  // a weight of 1
constexpr float kGrey = 114;

// The weights of the pixels at -1, 0, 1 and 2 for a point `t` past pixel 0.
Floats kernel(float t, bool bicubic) {
  if (!bicubic) return Floats{0, 1 - t, t, 0};
  const float s = 1 - t;  // Keys's cubic, with OpenCV's a = -0.75
  return Floats{-0.75f * t * s * s, (1.25f * t - 2.25f) * t * t + 1,
                (1.25f * s - 2.25f) * s * s + 1, -0.75f * s * t * t};
}

// Four RGBA pixels, `step` apart → four neighbours in each of the three planes.
inline void write_four(const Floats* pixels, std::size_t step, float* out, std::size_t plane) {
  const Floats a = pixels[0], b = pixels[step], c = pixels[2 * step], d = pixels[3 * step];
  const Floats red_green_ac = zip<0>(a, c), red_green_bd = zip<0>(b, d);
  store(out, as_bytes(zip<0>(red_green_ac, red_green_bd)));
  store(out + plane, as_bytes(zip<2>(red_green_ac, red_green_bd)));
  store(out + 2 * plane, as_bytes(zip<0>(zip<2>(a, c), zip<2>(b, d))));
}

// `count` pixels, `step` apart → part of a row of the input.
inline void write(const Floats* pixels, std::size_t step, int count, float* out,
                  std::size_t plane) {
  for (; count >= 4; count -= 4, pixels += 4 * step, out += 4) write_four(pixels, step, out, plane);
  for (; count; --count, pixels += step, ++out)
    for (int channel = 0; channel < 3; ++channel) out[channel * plane] = as_bytes(*pixels)[channel];
}

}  // namespace

Resizer::Resizer(const Manifest& manifest)
    : width_(manifest.width), height_(manifest.height), bicubic_(manifest.bicubic) {
  const int side = std::max(width_, height_) + kRun;
  for (Taps* taps : {&along_, &across_}) taps->first.resize(side), taps->weights.resize(side);
  rgba_.resize(4 * Frame::kMaxSide);
  rows_.resize(4 * side);
  lines_.resize(4 * side);
}

void Resizer::plan(const Geometry::Axis& axis, Taps& taps) const {
  taps.count = axis.resized;
  const double scale = double(axis.length) / axis.resized;
  std::fill_n(&taps.first[axis.resized], kRun, 0);  // the last run reads these too
  for (int index = 0; index < axis.resized; ++index) {
    const double point = ((axis.reversed ? axis.resized - 1 - index : index) + 0.5) * scale - 0.5;
    const int pixel = int(std::floor(point));
    const Floats weights = kernel(float(point - pixel), bicubic_) * kOne;
    // Beyond its edge the picture repeats its last pixel, which so gathers those weights.
    const int first = std::max(0, std::min(pixel - 1, axis.length - 4));
    float gathered[4] = {};
    for (int tap = 0; tap < 4; ++tap)
      gathered[std::clamp(pixel - 1 + tap, 0, axis.length - 1) - first] += weights[tap];
    taps.first[index] = first * sizeof(Rgba);
    for (int tap = 0; tap < 4; ++tap) taps.weights[index][tap] = short(std::round(gathered[tap]));
  }
}

void Resizer::resize_row(const std::uint8_t* rgba, Floats* __restrict out) const {
  const std::size_t* first = along_.first.data();
  const Shorts* weights = along_.weights.data();
  for (Floats* end = out + pitch(); out != end; out += kRun, first += kRun, weights += kRun)
    for (int x = 0; x < kRun; ++x) out[x] = weigh_pixels(rgba + first[x], weights[x]);
}

void Resizer::make_line(const Frame& frame, int line, Floats* __restrict out) {
  const Floats* rows[4];
  Floats weights;
  for (int tap = 0; tap < 4; ++tap) {
    const int y = int(across_.first[line] / sizeof(Rgba)) + tap, slot = y % 4;
    Floats* row = &rows_[slot * pitch()];
    rows[tap] = row;
    weights[tap] = across_.weights[line][tap] / (kOne * kOne);
    if (weights[tap] == 0 || held_[slot] == y) continue;  // rows past the edge have no weight
    resize_row(rgba_row(frame, y, rgba_.data()), row);
    held_[slot] = y;
  }
  const Floats *a = rows[0], *b = rows[1], *c = rows[2], *d = rows[3];
  for (Floats* end = out + pitch(); out != end;
       out += kRun, a += kRun, b += kRun, c += kRun, d += kRun)
    for (int x = 0; x < kRun; ++x)
      out[x] = a[x] * weights[0] + b[x] * weights[1] + c[x] * weights[2] + d[x] * weights[3];
}

void Resizer::resize(const Frame& frame, const Geometry& geometry, const Input& input) {
  const std::size_t width = width_, plane = input.plane_stride;
  if (geometry.x.resized < width_ || geometry.y.resized < height_)
    for (int channel = 0; channel < 3; ++channel)
      std::fill_n(input.data + channel * plane, width * height_, kGrey);
  float* const corner = input.data + geometry.y.start * width + geometry.x.start;

  plan(geometry.transposed ? geometry.y : geometry.x, along_);
  plan(geometry.transposed ? geometry.x : geometry.y, across_);
  std::fill_n(held_, 4, -1);
  const int length = along_.count;
  const std::size_t pitch = this->pitch();
  Floats* const lines = lines_.data();
  for (int first = 0; first < across_.count; first += 4) {
    const int count = std::min(4, across_.count - first);
    for (int i = 0; i < count; ++i) make_line(frame, first + i, lines + i * pitch);
    if (!geometry.transposed) {
      for (int i = 0; i < count; ++i)
        write(lines + i * pitch, 1, length, corner + (first + i) * width, plane);
    } else if (count == 4) {
      for (int y = 0; y < length; ++y)
        write_four(lines + y, pitch, corner + y * width + first, plane);
    } else {
      for (int y = 0; y < length; ++y)
        write(lines + y, pitch, count, corner + y * width + first, plane);
    }
  }
}

}  // namespace ppdetectors
