#include "pipeline.h"

#include <algorithm>

#include "frame.h"
#include "self_test.h"

namespace ppdetectors {
namespace {

// Such a model would miss its small objects in a frame that was shrunk whole.
void check_fits_tile(const Geometry& geometry, const Manifest& manifest) {
  const auto most = [&](std::int64_t side) {
    return std::max<std::int64_t>(1,
                                  side * manifest.tile / std::max(manifest.width, manifest.height));
  };
  const auto width = most(manifest.width), height = most(manifest.height);
  if (geometry.x.length > width || geometry.y.length > height)
    throw Error(
        "The model was trained on tiles, and this library does not cut frames. Give it "
        "windows of at most " +
        std::to_string(width) + "x" + std::to_string(height) +
        ", upright, or train without --tile.");
}

}  // namespace

Pipeline::Pipeline(Manifest manifest, std::unique_ptr<Backend> backend)
    : manifest_(std::move(manifest)),
      backend_(std::move(backend)),
      decoder_(manifest_.decoding ? map_decoder(manifest_) : table_decoder(manifest_)),
      resizer_(manifest_) {
  run_self_test(manifest_, *backend_, *decoder_);
  nms_.emplace(manifest_, decoder_->most_candidates());
}

const std::vector<Detection>& Pipeline::detect(const Frame& frame, float threshold) {
  check(frame);
  if (!(threshold >= 0 && threshold <= 1))
    throw Error("A threshold is from 0 to 1, not " + std::to_string(threshold) + ".");
  const Geometry geometry(frame, manifest_);
  if (manifest_.tile) check_fits_tile(geometry, manifest_);
  resizer_.resize(frame, geometry, backend_->input());
  backend_->run();
  decoder_->read(*backend_);
  std::vector<Detection>& found = nms_->select(*decoder_, geometry, threshold);
  for (Detection& detection : found) {
    detection.box.right += manifest_.grow;
    detection.box.bottom += manifest_.grow;
    detection.box = geometry.to_frame(detection.box);
  }
  return found;
}

}  // namespace ppdetectors
