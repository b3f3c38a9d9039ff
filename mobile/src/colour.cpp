// The loops here are shaped for the compiler's vectoriser: no branches, and 16-bit arithmetic.
#include "colour.h"

#include <algorithm>
#include <cstring>

namespace ppdetectors {
namespace {

using Byte = std::uint8_t;
using Short = std::int16_t;

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Two channels are stored as one number.");

// Sums are in 32nds of a level, the finest that 16 bits hold.
constexpr int kFractionBits = 5;
constexpr int in_256ths(double gain) { return int(gain * 256 + 0.5); }

// The gain's whole part and its fraction go apart, so that neither product overflows.
template <int Gain>
inline Short times(Short value) {
  constexpr int whole = (Gain + 128) / 256, fraction = Gain - 256 * whole;
  return value * (whole << kFractionBits) + (Short(value * fraction) >> (8 - kFractionBits));
}

inline Short level(Short sum) {
  return std::min<Short>(std::max<Short>(sum >> kFractionBits, 0), 255);
}

// BT.601, for Y from `Black` to `White` and for U and V that span `Span` levels.
template <int Black, int White, int Span>
struct Range {
  static void convert(Short y, Short u, Short v, Byte* __restrict out) {
    constexpr double chroma = 255.0 / Span;
    constexpr Short half = 1 << (kFractionBits - 1);
    const Short grey = times<in_256ths(255.0 / (White - Black))>(y - Black);
    const Short red = half + times<in_256ths(1.402 * chroma)>(v - 128);
    const Short blue = half + times<in_256ths(1.772 * chroma)>(u - 128);
    const Short green = half - times<in_256ths(0.344136 * chroma)>(u - 128) -
                        times<in_256ths(0.714136 * chroma)>(v - 128);
    const Short first = level(grey + red) | level(grey + green) << 8, second = level(grey + blue);
    std::memcpy(out, &first, 2);
    std::memcpy(out + 2, &second, 2);
  }
};

inline const Byte* row_of(const Plane& plane, int y) {
  return static_cast<const Byte*>(plane.bytes.data) + std::size_t(y) * plane.row_stride;
}

// Inlined, so that each call's constants choose its own loads.
template <typename Range>
[[gnu::always_inline]] inline void convert_pairs(const Byte* y, const Byte* u, const Byte* v,
                                                 std::size_t step, std::size_t pairs,
                                                 Byte* __restrict out) {
  for (std::size_t i = 0; i < pairs; ++i) {
    Range::convert(y[2 * i], u[i * step], v[i * step], out + 8 * i);
    Range::convert(y[2 * i + 1], u[i * step], v[i * step], out + 8 * i + 4);
  }
}

template <typename Range>
void from_yuv(const Frame& frame, int row, Byte* __restrict out) {
  const Byte* y = row_of(frame.planes[0], row);
  const Byte *u = row_of(frame.planes[1], row / 2), *v = row_of(frame.planes[2], row / 2);
  const std::size_t pairs = frame.width / 2, step = frame.planes[1].pixel_stride;
  if (step == 1) {
    convert_pairs<Range>(y, u, v, 1, pairs, out);
  } else if (step == 2 && u == v + 1) {
    convert_pairs<Range>(y, v + 1, v, 2, pairs, out);
  } else if (step == 2 && v == u + 1) {
    convert_pairs<Range>(y, u, u + 1, 2, pairs, out);
  } else if (step == 2) {
    convert_pairs<Range>(y, u, v, 2, pairs, out);
  } else {
    convert_pairs<Range>(y, u, v, step, pairs, out);
  }
  if (frame.width % 2)
    Range::convert(y[2 * pairs], u[pairs * step], v[pairs * step], out + 8 * pairs);
}

void from_rgb(const Byte* rgb, std::size_t width, Byte* __restrict out) {
  for (std::size_t x = 0; x < width; ++x) {
    out[4 * x] = rgb[3 * x];
    out[4 * x + 1] = rgb[3 * x + 1];
    out[4 * x + 2] = rgb[3 * x + 2];
    out[4 * x + 3] = 0;
  }
}

}  // namespace

const Byte* rgba_row(const Frame& frame, int y, Byte* scratch) {
  const Byte* row = row_of(frame.planes[0], y);
  if (frame.format == Frame::Format::rgba) {
    if (frame.width >= 4) return row;
    std::memcpy(scratch, row, 4 * frame.width);
  } else if (frame.format == Frame::Format::rgb) {
    from_rgb(row, frame.width, scratch);
  } else if (frame.video_range) {
    from_yuv<Range<16, 235, 224>>(frame, y, scratch);
  } else {
    from_yuv<Range<0, 255, 255>>(frame, y, scratch);
  }
  return scratch;
}

}  // namespace ppdetectors
