#include "sha256.h"

#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace ppdetectors {
namespace {

using Word = std::uint32_t;
using State = std::array<Word, 8>;

// The standard's constants: the first 32 bits after the point of roots of the first primes.
struct Constants {
  State start;
  Word rounds[64];

  Constants() {
    const auto fraction = [](double root) { return Word(std::ldexp(root - std::floor(root), 32)); };
    for (int found = 0, number = 2; found < 64; ++number) {
      int divisor = 2;
      while (number % divisor) ++divisor;
      if (divisor < number) continue;
      if (found < 8) start[found] = fraction(std::sqrt(double(number)));
      rounds[found++] = fraction(std::cbrt(double(number)));
    }
  }
};

Word turn(Word word, int bits) { return word >> bits | word << (32 - bits); }

void absorb(State& state, const unsigned char* block, const Word* rounds) {
  Word words[64];
  for (int i = 0; i < 16; ++i, block += 4)
    words[i] = Word(block[0]) << 24 | block[1] << 16 | block[2] << 8 | block[3];
  for (int i = 16; i < 64; ++i) {
    const Word far = words[i - 15], near = words[i - 2];
    words[i] = words[i - 16] + (turn(far, 7) ^ turn(far, 18) ^ far >> 3) + words[i - 7] +
               (turn(near, 17) ^ turn(near, 19) ^ near >> 10);
  }
  auto [a, b, c, d, e, f, g, h] = state;
  for (int i = 0; i < 64; ++i) {
    const Word choice = (e & f) ^ (~e & g), majority = (a & b) ^ (a & c) ^ (b & c);
    const Word sum = h + (turn(e, 6) ^ turn(e, 11) ^ turn(e, 25)) + choice + rounds[i] + words[i];
    const Word next = sum + (turn(a, 2) ^ turn(a, 13) ^ turn(a, 22)) + majority;
    h = g, g = f, f = e, e = d + sum, d = c, c = b, b = a, a = next;
  }
  const State mixed{a, b, c, d, e, f, g, h};
  for (int i = 0; i < 8; ++i) state[i] += mixed[i];
}

}  // namespace

std::string sha256(Bytes bytes) {
  static const Constants constants;
  const auto* data = static_cast<const unsigned char*>(bytes.data);
  State state = constants.start;
  const std::size_t rest = bytes.size % 64, whole = bytes.size - rest;
  for (std::size_t at = 0; at < whole; at += 64) absorb(state, data + at, constants.rounds);

  unsigned char tail[128] = {};  // what is left, a 1 bit, zeros, and the length in bits
  const std::size_t end = rest < 56 ? 64 : 128;
  std::memcpy(tail, data + whole, rest);
  tail[rest] = 0x80;
  for (int i = 0; i < 8; ++i) tail[end - 1 - i] = std::uint64_t(bytes.size) * 8 >> 8 * i & 255;
  for (std::size_t at = 0; at < end; at += 64) absorb(state, tail + at, constants.rounds);

  std::string digits;
  for (const Word word : state)
    for (int shift = 28; shift >= 0; shift -= 4) digits += "0123456789abcdef"[word >> shift & 15];
  return digits;
}

}  // namespace ppdetectors
