// Runtimes abort on an input of the wrong size, or on code for another processor. A hash ties a
// file to its manifest, but not the manifest's other words to the file, so these read the file.
#pragma once

#include "manifest.h"

namespace ppdetectors {

struct Processor {
  std::string name;  // as a manifest's target: armv8 or armv7, if it is ARM
  bool has_fp16;

  static Processor here();
};

// Each throws unless the runtime can be given this graph, and fed as the manifest says.
void check_fits_lite(const Manifest& manifest, Bytes graph, const Processor& processor);
void check_fits_ncnn(const Manifest& manifest, Bytes graph);

}  // namespace ppdetectors
