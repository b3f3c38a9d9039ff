// Reads a network's outputs, whichever form the export gave them, as priors with boxes and scores.
#pragma once

#include <memory>
#include <vector>

#include "backend.h"

namespace ppdetectors {

struct Candidate {
  float score;
  int prior, class_id;
};

class Decoder {
 public:
  virtual ~Decoder() = default;
  // Takes the outputs of a run, and throws unless their shapes are what the manifest describes.
  virtual void read(Backend& backend) = 0;
  virtual std::size_t most_candidates() const = 0;  // known after the first `read`
  // Appends what scores above the threshold, in any order.
  virtual void collect(float threshold, std::vector<Candidate>& found) const = 0;
  virtual Box box(int prior) const = 0;  // in the input's pixels

 protected:
  static void require_shape(bool fits) {
    if (!fits) throw Error("The model's outputs are not those that its manifest describes.");
  }
};

// The manifest must outlive these.
std::unique_ptr<Decoder> table_decoder(const Manifest& manifest);  // the graph has decoded
std::unique_ptr<Decoder> map_decoder(const Manifest& manifest);    // the graph gives raw maps

}  // namespace ppdetectors
