// A head's raw maps, as ppcommon/runtime/decoding.py defines them. The threshold is turned into a
// logit, so that only the few cells above it cost an exponential.
#include <algorithm>
#include <cmath>

#include "decoder.h"
#include "simd.h"

namespace ppdetectors {
namespace {

constexpr float kLargestLogSize = 5;  // as in ppcommon/ops/limits.py

float sigmoid(float logit) { return 1 / (1 + std::exp(-std::max(logit, -80.f))); }

// No logit at or below this has a sigmoid above `chance`, even after rounding.
float logit_below(double chance) {
  chance *= 0.9999;
  return chance > 1e-30 ? float(std::log(chance / (1 - chance))) : -INFINITY;
}

struct Level {
  Tensor map;
  int index, first_prior;

  int cells() const { return map.rows * map.columns; }
  const float* channel(int number) const { return map.data + number * map.plane_stride; }
};

class Maps : public Decoder {
 public:
  explicit Maps(const Manifest& manifest)
      : decoding_(*manifest.decoding),
        classes_(int(manifest.classes.size())),
        levels_(decoding_.strides.size()) {}

  void read(Backend& backend) override {
    priors_ = 0;
    for (int index = 0; index < int(levels_.size()); ++index) {
      const Level& level = levels_[index] = {backend.output(index), index, int(priors_)};
      priors_ += std::int64_t(level.cells()) * priors_per_cell(index);
      require_shape(level.map.planes >= channels(index) && priors_ <= INT32_MAX / classes_);
    }
  }

  std::size_t most_candidates() const override { return priors_ * classes_; }

 protected:
  virtual int channels(int level) const = 0;
  virtual int priors_per_cell(int level) const = 0;

  const Level& level_of(int prior) const {
    return *std::find_if(levels_.rbegin(), levels_.rend(),
                         [prior](const Level& level) { return level.first_prior <= prior; });
  }

  const Decoding& decoding_;
  int classes_;
  std::vector<Level> levels_;
  std::int64_t priors_ = 0;
};

// PicoDet: class logits, then bins for each side, then perhaps one logit that scales every class.
class Bins : public Maps {
 public:
  using Maps::Maps;

  void collect(float threshold, std::vector<Candidate>& found) const override {
    const double least = std::max(threshold, 0.f);
    const float limit = logit_below(decoding_.aligned ? least * least : least);
    for (const Level& level : levels_)
      for (int class_id = 0; class_id < classes_; ++class_id) {
        const float* logits = level.channel(class_id);
        for_each_above(logits, level.cells(), limit, [&](int cell) {
          float score = sigmoid(logits[cell]);
          if (decoding_.aligned) score = std::sqrt(score * sigmoid(level.channel(side(4))[cell]));
          if (score > threshold) found.push_back({score, level.first_prior + cell, class_id});
        });
      }
  }

  Box box(int prior) const override {
    const Level& level = level_of(prior);
    const int cell = prior - level.first_prior, stride = decoding_.strides[level.index];
    const float x = cell % level.map.columns + 0.5f, y = cell / level.map.columns + 0.5f;
    return {(x - distance(level, cell, 0)) * stride, (y - distance(level, cell, 1)) * stride,
            (x + distance(level, cell, 2)) * stride, (y + distance(level, cell, 3)) * stride};
  }

 private:
  int side(int number) const { return classes_ + number * decoding_.bins; }  // its first channel
  int channels(int) const override { return side(4) + decoding_.aligned; }
  int priors_per_cell(int) const override { return 1; }

  // The mean bin under their softmax.
  float distance(const Level& level, int cell, int number) const {
    const auto logit = [&](int bin) { return level.channel(side(number) + bin)[cell]; };
    float highest = logit(0), total = 0, moment = 0;
    for (int bin = 1; bin < decoding_.bins; ++bin) highest = std::max(highest, logit(bin));
    for (int bin = 0; bin < decoding_.bins; ++bin) {
      const float odds = std::exp(logit(bin) - highest);
      total += odds, moment += odds * bin;
    }
    return moment / total;
  }
};

// PP-YOLO: perhaps an IoU logit for each anchor; then each one's box, objectness and classes.
class Anchors : public Maps {
 public:
  using Maps::Maps;

  void collect(float threshold, std::vector<Candidate>& found) const override {
    const float share = decoding_.iou_share, least = std::max(threshold, 0.f);
    const float limit = logit_below(share < 1 ? std::pow(double(least), 1.0 / (1 - share)) : 0);
    for (const Level& level : levels_)
      for (int anchor = 0, count = priors_per_cell(level.index); anchor < count; ++anchor) {
        const int objectness = first_channel(level.index, anchor) + 4;
        for_each_above(level.channel(objectness), level.cells(), limit, [&](int cell) {
          const auto logit = [&](int channel) { return level.channel(channel)[cell]; };
          float confidence = std::pow(sigmoid(logit(objectness)), 1 - share);
          if (share) confidence *= std::pow(sigmoid(logit(anchor)), share);
          if (!(confidence > threshold)) return;
          const float class_limit = logit_below(least / confidence);
          for (int class_id = 0; class_id < classes_; ++class_id) {
            const float value = logit(objectness + 1 + class_id);
            const float score = value > class_limit ? sigmoid(value) * confidence : threshold;
            if (score > threshold)
              found.push_back({score, level.first_prior + cell * count + anchor, class_id});
          }
        });
      }
  }

  Box box(int prior) const override {
    const Level& level = level_of(prior);
    const int count = priors_per_cell(level.index), stride = decoding_.strides[level.index];
    const int cell = (prior - level.first_prior) / count,
              anchor = (prior - level.first_prior) % count;
    const int first = first_channel(level.index, anchor);
    const int place[] = {cell % level.map.columns, cell / level.map.columns};
    const float alpha = decoding_.alpha;
    float centre[2], half[2];
    for (int axis = 0; axis < 2; ++axis) {
      const float offset = alpha * sigmoid(level.channel(first + axis)[cell]) - (alpha - 1) / 2;
      centre[axis] = (place[axis] + offset) * stride;
      half[axis] = std::exp(std::min(level.channel(first + 2 + axis)[cell], kLargestLogSize)) *
                   decoding_.anchors[level.index][anchor][axis] / 2;
    }
    return {centre[0] - half[0], centre[1] - half[1], centre[0] + half[0], centre[1] + half[1]};
  }

 private:
  int first_channel(int level, int anchor) const {
    return (decoding_.iou_share ? priors_per_cell(level) : 0) + anchor * (5 + classes_);
  }
  int channels(int level) const override { return first_channel(level, priors_per_cell(level)); }
  int priors_per_cell(int level) const override { return int(decoding_.anchors[level].size()); }
};

}  // namespace

std::unique_ptr<Decoder> map_decoder(const Manifest& manifest) {
  if (manifest.decoding->kind == Decoding::Kind::bins) return std::make_unique<Bins>(manifest);
  return std::make_unique<Anchors>(manifest);
}

}  // namespace ppdetectors
