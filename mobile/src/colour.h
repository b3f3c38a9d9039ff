// Rows of any frame as RGBA.
#pragma once

#include <cstdint>

#include "ppdetectors/frame.h"

namespace ppdetectors {

// Row `y`: in the frame if it is RGBA already, or else in `scratch`, which holds kMaxSide pixels.
// At least four pixels can be read from it, however narrow the frame. Alpha is arbitrary.
const std::uint8_t* rgba_row(const Frame& frame, int y, std::uint8_t* scratch);

}  // namespace ppdetectors
