// SHA-256 (FIPS 180-4). Android's NDK has none, and this is not worth a TLS library in every app.
#pragma once

#include <string>

#include "ppdetectors/frame.h"

namespace ppdetectors {

std::string sha256(Bytes bytes);  // in lower-case hexadecimal

}  // namespace ppdetectors
