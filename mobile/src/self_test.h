// The manifest's self-test, as in ppcommon/runtime/self_test.py.
#pragma once

#include "decoder.h"

namespace ppdetectors {

constexpr char kPattern[] =
    "pixel(y, x, c) = ((x // 37) * 89 + (y // 29) * 151 + c * (x // 61 + y // 43) * 67 + "
    "(x * y) % 23) % 256";

// Runs the network on that pattern, and throws unless it finds what the checkpoint did.
void run_self_test(const Manifest& manifest, Backend& backend, Decoder& decoder);

}  // namespace ppdetectors
