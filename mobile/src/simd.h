// Four floats at once, as GCC's and Clang's own vectors. Three steps also have a NEON form,
// because compilers do not find those instructions; every other processor gets the portable one.
#pragma once

#include <cstdint>
#include <cstring>
#if defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace ppdetectors {

using Floats = float __attribute__((vector_size(16)));
using Ints = std::int32_t __attribute__((vector_size(16)));
using Shorts = std::int16_t __attribute__((vector_size(8)));

template <typename Vector>
inline Vector load(const void* from) {
  Vector vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

inline void store(float* to, Floats vector) { std::memcpy(to, &vector, sizeof vector); }

// The first two, or the last two, of `a` and of `b`, taking turns.
template <int From>
inline Floats zip(Floats a, Floats b) {
#if defined(__clang__)
  return __builtin_shufflevector(a, b, From, From + 4, From + 1, From + 5);
#else
  return __builtin_shuffle(a, b, Ints{From, From + 4, From + 1, From + 5});
#endif
}

// The weighted sum of four RGBA pixels that follow one another.
inline Floats weigh_pixels(const std::uint8_t* pixels, Shorts weights) {
#if defined(__aarch64__)
  const uint8x16_t bytes = vld1q_u8(pixels);
  const int16x8_t first = vreinterpretq_s16_u16(vmovl_u8(vget_low_u8(bytes)));
  const int16x8_t second = vreinterpretq_s16_u16(vmovl_high_u8(bytes));
  int32x4_t sum = vmull_lane_s16(vget_low_s16(first), weights, 0);
  sum = vmlal_high_lane_s16(sum, first, weights, 1);
  sum = vmlal_lane_s16(sum, vget_low_s16(second), weights, 2);
  return vcvtq_f32_s32(vmlal_high_lane_s16(sum, second, weights, 3));
#else
  Floats sum{};
  for (int tap = 0; tap < 4; ++tap) {
    const std::uint8_t* pixel = pixels + 4 * tap;
    const Ints channels{pixel[0], pixel[1], pixel[2], pixel[3]};
    sum += __builtin_convertvector(channels, Floats) * float(weights[tap]);
  }
  return sum;
#endif
}

// The nearest whole numbers from 0 to 255.
inline Floats as_bytes(Floats values) {
  const Floats zero{}, top = zero + 255;
#if defined(__aarch64__)
  return vrndnq_f32(vminq_f32(vmaxq_f32(values, zero), top));
#else
  values = values > zero ? values : zero;
  values = values < top ? values : top;
  return __builtin_convertvector(__builtin_convertvector(values + 0.5f, Ints), Floats);
#endif
}

inline bool any(Ints mask) {
#if defined(__aarch64__)
  return vmaxvq_u32(vreinterpretq_u32_s32(mask));
#else
  return mask[0] | mask[1] | mask[2] | mask[3];
#endif
}

// Calls `found(index)` for each value above `limit`. Few are, so sixteen are ruled out at once.
template <typename Found>
void for_each_above(const float* values, int count, float limit, Found found) {
  const auto one_by_one = [&](int start, int end) {
    for (int index = start; index < end; ++index)
      if (values[index] > limit) found(index);
  };
  int start = 0;
  for (; start + 16 <= count; start += 16) {
    const auto above = [&](int offset) { return load<Floats>(values + start + offset) > limit; };
    if (any(above(0) | above(4) | above(8) | above(12))) one_by_one(start, start + 16);
  }
  one_by_one(start, count);
}

}  // namespace ppdetectors
