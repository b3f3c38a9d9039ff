#include "geometry.h"

#include <algorithm>
#include <cmath>

namespace ppdetectors {

Geometry::Geometry(const Frame& frame, const Manifest& manifest) {
  const int turn = frame.rotation;
  transposed = turn % 180;
  x = {transposed ? frame.height : frame.width, (turn == 90 || turn == 180) != frame.mirror, 0,
       manifest.width};
  y = {transposed ? frame.width : frame.height, turn >= 180, 0, manifest.height};
  if (!manifest.letterbox) return;
  const double scale = std::min(double(y.resized) / y.length, double(x.resized) / x.length);
  for (Axis* axis : {&x, &y}) {
    // Rounded before the half is added, as in Python: a fused multiply-add would move some ties.
    const volatile double exact = axis->length * scale;
    const int resized = std::max(1, int(exact + 0.5));
    axis->start = (axis->resized - resized) / 2;
    axis->resized = resized;
  }
}

Box Geometry::to_upright(const Box& box, float inset) const {
  const auto along = [inset](const Axis& axis, float value) {
    const float scaled = (value - axis.start) * (float(axis.length) / axis.resized);
    return std::fmin(std::fmax(scaled, 0.f), axis.length - inset);
  };
  return {along(x, box.left), along(y, box.top), along(x, box.right), along(y, box.bottom)};
}

Box Geometry::to_frame(const Box& upright) const {
  Box box = upright;
  if (x.reversed) box.left = x.length - upright.right, box.right = x.length - upright.left;
  if (y.reversed) box.top = y.length - upright.bottom, box.bottom = y.length - upright.top;
  return transposed ? Box{box.top, box.left, box.bottom, box.right} : box;
}

}  // namespace ppdetectors
