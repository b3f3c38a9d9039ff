// What the library needs of a runtime. A build holds one file from backends/, which defines it.
#pragma once

#include <memory>

#include "manifest.h"

namespace ppdetectors {

// Planes of red, green and blue, each the manifest's height by its width.
struct Input {
  float* data;
  std::size_t plane_stride;  // in floats
};

// One output for one picture. A table has one plane.
struct Tensor {
  const float* data;
  int planes, rows, columns;
  std::size_t plane_stride;  // in floats
};

class Backend {
 public:
  virtual ~Backend() = default;
  virtual Input input() = 0;  // to be filled before each run
  virtual void run() = 0;
  // One of `Manifest::outputs`, valid until the next `input`.
  virtual Tensor output(int index) = 0;
};

// The model's files have been checked against the manifest's hashes.
std::unique_ptr<Backend> open_backend(const Manifest&, const Model&, const Options&);

}  // namespace ppdetectors
