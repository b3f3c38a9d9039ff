// A runtime whose network is the parent process's: see device.py. It stands in
// where ncnn's and Lite's C++ libraries cannot be installed, and lets a test
// see the input and choose the outputs.
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "backend.h"
#include "fitness.h"

namespace ppdetectors {
namespace {

class Piped : public Backend {
public:
  explicit Piped(const Manifest &manifest)
      : height_(manifest.height), width_(manifest.width),
        input_(3 * plane_stride()) {}

  Input input() override {
    std::fill(input_.begin(), input_.end(),
              NAN); // a runtime may leave anything there
    return {input_.data(), plane_stride()};
  }

  void run() override {
    std::printf("run %d %d\n", height_, width_);
    for (int plane = 0; plane < 3; ++plane)
      std::fwrite(&input_[plane * plane_stride()], sizeof(float),
                  height_ * width_, stdout);
    std::fflush(stdout);

    int count;
    receive(&count, 1);
    outputs_.resize(count), values_.resize(count);
    for (int index = 0; index < count; ++index) {
      int shape[3];
      receive(shape, 3);
      const std::size_t cells = std::size_t(shape[1]) * shape[2],
                        stride = cells + kGap;
      values_[index].assign(shape[0] * stride - kGap, NAN);
      for (int plane = 0; plane < shape[0]; ++plane)
        receive(values_[index].data() + plane * stride, cells);
      outputs_[index] = {values_[index].data(), shape[0], shape[1], shape[2],
                         stride};
    }
  }

  Tensor output(int index) override {
    if (index >= int(outputs_.size()))
      throw Error("The network has too few outputs.");
    return outputs_[index];
  }

private:
  static constexpr int kGap = 3; // ncnn too may leave gaps between planes

  std::size_t plane_stride() const {
    return std::size_t(height_) * width_ + kGap;
  }

  template <typename Number>
  static void receive(Number *numbers, std::size_t count) {
    if (count && std::fread(numbers, sizeof(Number), count, stdin) != count)
      std::exit(1);
  }

  int height_, width_;
  std::vector<float> input_;
  std::vector<std::vector<float>> values_;
  std::vector<Tensor> outputs_;
};

} // namespace

// With PRETEND_LITE, such as "armv8" or "armv8+fp16", it checks models as
// Lite's backend does there.
std::unique_ptr<Backend> open_backend(const Manifest &manifest,
                                      const Model &model, const Options &) {
  if (const char *processor = std::getenv("PRETEND_LITE")) {
    check_fits_lite(manifest, model.graph,
                    {{processor, 5}, std::strstr(processor, "+fp16") != 0});
  } else {
    check_fits_ncnn(manifest, model.graph);
  }
  return std::make_unique<Piped>(manifest);
}

} // namespace ppdetectors
