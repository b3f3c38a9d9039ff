// Runs an export on camera frames. See docs/mobile.md.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "ppdetectors/frame.h"

namespace ppdetectors {

// Thrown for any model, option or frame that cannot be used. The message says why.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// An export's files. They are needed only until the Detector has been made.
struct Model {
  Bytes manifest;  // model.nb.json or model.param.json
  Bytes graph;     // model.nb or model.param
  Bytes weights;   // model.bin; Paddle Lite has none
};

struct Options {
  int threads = 1;
  bool big_cores = false;  // bind the work, and so the calling thread, to the fastest cores
};

struct Box {
  float left, top, right, bottom;
};

struct Detection {
  Box box;  // in the frame's own pixels, as it was before any turn or mirror
  float score;
  int class_id;
  const char* label;  // UTF-8; it lives as long as the Detector
};

class Pipeline;

// Use each Detector from one thread at a time.
class Detector {
 public:
  // Both check the files against the manifest, and run its self-test.
  explicit Detector(const Model& model, const Options& options = {});
  static Detector open(const std::string& path, const Options& options = {});  // .nb or .param

  Detector(Detector&&) noexcept;
  Detector& operator=(Detector&&) noexcept;
  ~Detector();

  // What scores above the threshold, best first. The next call overwrites the list.
  const std::vector<Detection>& detect(const Frame& frame, float threshold);
  const std::vector<Detection>& detect(const Frame& frame) { return detect(frame, threshold()); }

  float threshold() const;  // the model's own
  const std::vector<std::string>& classes() const;

 private:
  std::unique_ptr<Pipeline> pipeline_;
};

}  // namespace ppdetectors
