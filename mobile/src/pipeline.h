// The one preprocessing and the one postprocessing, around any runtime.
#pragma once

#include "nms.h"
#include "resize.h"

namespace ppdetectors {

class Pipeline {
 public:
  Pipeline(Manifest manifest, std::unique_ptr<Backend> backend);  // runs the self-test

  const std::vector<Detection>& detect(const Frame& frame, float threshold);
  const Manifest& manifest() const { return manifest_; }

 private:
  const Manifest manifest_;
  std::unique_ptr<Backend> backend_;
  std::unique_ptr<Decoder> decoder_;
  Resizer resizer_;
  std::optional<Nms> nms_;  // made once a run has shown how many priors there are
};

}  // namespace ppdetectors
