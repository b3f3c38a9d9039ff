#include "nms.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace ppdetectors {
namespace {

using Method = NmsSettings::Method;

// Only a large model, at a threshold near 0, has more candidates. Its lists then grow, once.
constexpr std::size_t kMostRoom = 1 << 20;

// `margin` is added to each width and height.
float iou(const Box& a, const Box& b, float margin) {
  const float width = std::min(a.right, b.right) - std::max(a.left, b.left);
  const float height = std::min(a.bottom, b.bottom) - std::max(a.top, b.top);
  if (width < 0 || height < 0) return 0;
  const auto area = [margin](const Box& box) {
    return (box.right - box.left + margin) * (box.bottom - box.top + margin);
  };
  const float common = (width + margin) * (height + margin);
  return common / std::max(area(a) + area(b) - common, 1e-9f);
}

}  // namespace

Nms::Nms(const Manifest& manifest, std::size_t most_candidates)
    : manifest_(manifest), settings_(manifest.nms), classes_(manifest.classes.size()) {
  if (manifest.nms_inside) settings_.method = Method::greedy, settings_.iou = 1;  // only sorts
  const std::size_t room = std::min(most_candidates, kMostRoom), cap = settings_.max_detections;
  const std::size_t most = settings_.exempt < 1 ? room : std::min(room, cap);
  candidates_.reserve(room);
  rivals_.reserve(settings_.method == Method::greedy ? most : room);
  survivors_.reserve(most + 1);
  detections_.reserve(most);
}

bool Nms::beaten(const Box& box, const Class& rivals) const {
  for (int index = rivals.last_rival; index >= 0; index = rivals_[index].previous)
    if (iou(rivals_[index].box, box, 0) > settings_.iou) return true;
  return false;
}

float Nms::decay(Rival& newcomer) const {
  const bool gaussian = settings_.method == Method::matrix_gaussian;
  float least = gaussian ? 0 : 1;  // the factor, or its exponent
  for (int index = newcomer.previous; index >= 0; index = rivals_[index].previous) {
    const float overlap = iou(rivals_[index].box, newcomer.box, 1);
    const float excuse = rivals_[index].worst_overlap;
    newcomer.worst_overlap = std::max(newcomer.worst_overlap, overlap);
    if (gaussian) {
      least = std::min(least, excuse * excuse - overlap * overlap);
    } else if (excuse < 1) {  // an exact duplicate decays nobody: its original already has
      least = std::min(least, (1 - overlap) / (1 - excuse));
    }
  }
  return gaussian ? std::exp(settings_.sigma * least) : least;
}

std::vector<Detection>& Nms::select(const Decoder& decoder, const Geometry& geometry,
                                    float threshold) {
  candidates_.clear(), rivals_.clear(), survivors_.clear(), detections_.clear();
  std::fill(classes_.begin(), classes_.end(), Class{});
  decoder.collect(threshold, candidates_);

  // Two heaps: the best candidate is on top of one, and the worst survivor on top of the other.
  const auto worse = [](const Candidate& a, const Candidate& b) {
    return std::tie(a.score, b.prior, b.class_id) < std::tie(b.score, a.prior, a.class_id);
  };
  const auto better = [](const Survivor& a, const Survivor& b) {
    return std::tie(b.score, a.rival) < std::tie(a.score, b.rival);
  };
  const std::size_t places = settings_.max_detections;
  const bool greedy = settings_.method == Method::greedy;
  std::make_heap(candidates_.begin(), candidates_.end(), worse);
  for (auto end = candidates_.end(); end != candidates_.begin(); --end) {
    const Candidate next = candidates_.front();
    const bool capped = next.score <= settings_.exempt;
    // No score ever rises, so the rest cannot take a place.
    if (capped && survivors_.size() >= places && survivors_.front().score >= next.score) break;
    std::pop_heap(candidates_.begin(), end, worse);

    Class& group = classes_[next.class_id];
    if (greedy && ++group.candidates > settings_.candidates_per_class && capped) continue;
    Rival rival{geometry.to_upright(decoder.box(next.prior), settings_.inset), 0, group.last_rival};
    if (greedy && beaten(rival.box, group)) continue;
    const float score = greedy ? next.score : next.score * decay(rival);
    group.last_rival = int(rivals_.size());
    rivals_.push_back(rival);
    if (!(score > threshold)) continue;

    survivors_.push_back({score, group.last_rival, next.class_id});
    std::push_heap(survivors_.begin(), survivors_.end(), better);
    if (survivors_.size() > places && survivors_.front().score <= settings_.exempt) {
      std::pop_heap(survivors_.begin(), survivors_.end(), better);
      survivors_.pop_back();
    }
  }

  std::sort_heap(survivors_.begin(), survivors_.end(), better);
  for (const auto [score, rival, class_id] : survivors_)
    detections_.push_back(
        {rivals_[rival].box, score, class_id, manifest_.classes[class_id].c_str()});
  return detections_;
}

}  // namespace ppdetectors
