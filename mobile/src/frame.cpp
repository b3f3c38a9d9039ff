// The layouts of frames, and the check that keeps every read inside the caller's memory.
#include "frame.h"

#include <algorithm>
#include <cstdint>

#include "ppdetectors/detector.h"

namespace ppdetectors {
namespace {

// Sides are clamped only so that arithmetic on them is safe; `check` refuses such frames.
int sane(int side) { return std::clamp(side, 0, Frame::kMaxSide); }
int halved(int side) { return (sane(side) + 1) / 2; }

Bytes after(Bytes bytes, std::uint64_t skipped) {
  if (!bytes.data || skipped > bytes.size) return {};
  return {static_cast<const char*>(bytes.data) + skipped, bytes.size - std::size_t(skipped)};
}

Frame packed(Frame::Format format, int depth, Bytes pixels, int width, int height, int stride) {
  return {format, width, height, {{pixels, stride ? stride : sane(width) * depth, depth}}};
}

// Rows of Y, then rows in which U and V take turns.
Frame semi_planar(bool v_first, Bytes pixels, int width, int height, int stride) {
  const Plane y{pixels, stride ? stride : sane(width), 1};
  const Bytes chroma = after(pixels, std::uint64_t(std::max(y.row_stride, 0)) * sane(height));
  const int chroma_stride = std::max(y.row_stride, 2 * halved(width));
  const Plane first{chroma, chroma_stride, 2}, second{after(chroma, 1), chroma_stride, 2};
  return Frame::yuv420(y, v_first ? second : first, v_first ? first : second, width, height);
}

// The last row needs no padding: Android leaves it out.
void check_plane(const char* name, const Plane& plane, int width, int height, int depth) {
  const std::int64_t row = std::int64_t(width - 1) * plane.pixel_stride + depth;
  if (plane.pixel_stride < depth || plane.row_stride < row)
    throw Error(std::string("The frame's ") + name + " strides are too small for its width.");
  const std::uint64_t needed = std::int64_t(height - 1) * plane.row_stride + row;
  const std::size_t size = plane.bytes.data ? plane.bytes.size : 0;
  if (size < needed)
    throw Error(std::string("The frame has ") + std::to_string(size) + " bytes of " + name +
                ", but its size and strides need " + std::to_string(needed) + ".");
}

}  // namespace

Frame Frame::rgb(Bytes pixels, int width, int height, int row_stride) {
  return packed(Format::rgb, 3, pixels, width, height, row_stride);
}

Frame Frame::rgba(Bytes pixels, int width, int height, int row_stride) {
  return packed(Format::rgba, 4, pixels, width, height, row_stride);
}

Frame Frame::nv21(Bytes pixels, int width, int height, int row_stride) {
  return semi_planar(true, pixels, width, height, row_stride);
}

Frame Frame::nv12(Bytes pixels, int width, int height, int row_stride) {
  return semi_planar(false, pixels, width, height, row_stride);
}

Frame Frame::yuv420(Plane y, Plane u, Plane v, int width, int height) {
  return {Format::yuv420, width, height, {y, u, v}};
}

void check(const Frame& frame) {
  const int width = frame.width, height = frame.height;
  if (std::min(width, height) < 1 || std::max(width, height) > Frame::kMaxSide)
    throw Error("A frame's sides are from 1 to " + std::to_string(Frame::kMaxSide) + ", not " +
                std::to_string(width) + "x" + std::to_string(height) + ".");
  if (frame.rotation < 0 || frame.rotation > 270 || frame.rotation % 90)
    throw Error("A rotation is 0, 90, 180 or 270, not " + std::to_string(frame.rotation) + ".");
  const bool yuv = frame.format == Frame::Format::yuv420;
  const int depth = yuv ? 1 : frame.format == Frame::Format::rgb ? 3 : 4;
  if (frame.planes[0].pixel_stride != depth)
    throw Error("Only U and V may have gaps between their pixels.");
  check_plane(yuv ? "Y" : depth == 3 ? "RGB" : "RGBA", frame.planes[0], width, height, depth);
  if (!yuv) return;
  check_plane("U", frame.planes[1], halved(width), halved(height), 1);
  check_plane("V", frame.planes[2], halved(width), halved(height), 1);
  if (frame.planes[1].pixel_stride != frame.planes[2].pixel_stride)
    throw Error("U and V must have the same pixel stride.");
}

}  // namespace ppdetectors
