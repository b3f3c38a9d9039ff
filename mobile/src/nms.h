// Greedy and Matrix NMS, with the results of ppcommon/ops/nms.py.
#pragma once

#include <vector>

#include "decoder.h"
#include "geometry.h"

namespace ppdetectors {

// It reserves room for the worst frame once. Pages that no frame fills are never touched.
class Nms {
 public:
  Nms(const Manifest& manifest, std::size_t most_candidates);

  // The survivors, best first, in the upright picture's pixels.
  std::vector<Detection>& select(const Decoder& decoder, const Geometry& geometry, float threshold);

 private:
  // A box that can harm later ones of its class: greedy's survivors, or all of Matrix NMS's.
  struct Rival {
    Box box;
    float worst_overlap;  // with a better box
    int previous;         // in its class, or -1
  };
  struct Class {
    int last_rival = -1, candidates = 0;
  };
  struct Survivor {
    float score;
    int rival, class_id;
  };

  bool beaten(const Box& box, const Class& rivals) const;
  float decay(Rival& newcomer) const;

  const Manifest& manifest_;
  NmsSettings settings_;
  std::vector<Candidate> candidates_;
  std::vector<Rival> rivals_;
  std::vector<Class> classes_;
  std::vector<Survivor> survivors_;
  std::vector<Detection> detections_;
};

}  // namespace ppdetectors
