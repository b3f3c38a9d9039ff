// Outputs that the graph has decoded itself.
#include "decoder.h"
#include "simd.h"

namespace ppdetectors {
namespace {

// Boxes [P, 4] and scores [P, K].
class Priors : public Decoder {
 public:
  explicit Priors(const Manifest& manifest) : classes_(int(manifest.classes.size())) {}

  void read(Backend& backend) override {
    boxes_ = backend.output(0);
    scores_ = backend.output(1);
    require_shape(boxes_.planes == 1 && scores_.planes == 1 && boxes_.rows == scores_.rows &&
                  boxes_.columns == 4 && scores_.columns == classes_ &&
                  scores_.rows <= INT32_MAX / classes_);
  }

  std::size_t most_candidates() const override { return scores_.rows * classes_; }

  void collect(float threshold, std::vector<Candidate>& found) const override {
    for_each_above(scores_.data, scores_.rows * classes_, threshold, [&](int index) {
      found.push_back({scores_.data[index], index / classes_, index % classes_});
    });
  }

  Box box(int prior) const override { return load<Box>(boxes_.data + 4 * std::size_t(prior)); }

 private:
  int classes_;
  Tensor boxes_{}, scores_{};
};

// With NMS inside: rows of class, score and box. Each counts as a prior.
class Survivors : public Decoder {
 public:
  explicit Survivors(const Manifest& manifest) : manifest_(manifest) {}

  void read(Backend& backend) override {
    table_ = backend.output(0);
    require_shape(table_.planes == 1 && table_.columns == 6);
    for (int prior = 0; prior < table_.rows; ++prior)
      require_shape(row(prior)[0] >= 0 && row(prior)[0] < manifest_.classes.size());
  }

  std::size_t most_candidates() const override { return manifest_.nms.max_detections; }

  void collect(float threshold, std::vector<Candidate>& found) const override {
    for (int prior = 0; prior < table_.rows; ++prior)
      if (row(prior)[1] > threshold) found.push_back({row(prior)[1], prior, int(row(prior)[0])});
  }

  Box box(int prior) const override { return load<Box>(row(prior) + 2); }

 private:
  const float* row(int prior) const { return table_.data + 6 * std::size_t(prior); }

  const Manifest& manifest_;
  Tensor table_{};
};

}  // namespace

std::unique_ptr<Decoder> table_decoder(const Manifest& manifest) {
  if (manifest.nms_inside) return std::make_unique<Survivors>(manifest);
  return std::make_unique<Priors>(manifest);
}

}  // namespace ppdetectors
