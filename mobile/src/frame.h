#pragma once

#include "ppdetectors/frame.h"

namespace ppdetectors {

// Throws unless the frame's size, turn and strides make sense and its memory holds every pixel.
void check(const Frame& frame);

}  // namespace ppdetectors
