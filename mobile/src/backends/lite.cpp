// Paddle Lite, on ARM.
#include <paddle_api.h>

#include <algorithm>

#include "backend.h"
#include "fitness.h"

namespace ppdetectors {
namespace {

namespace lite = paddle::lite_api;

// A Lite that was built with exceptions throws its own kind, where others abort.
template <typename Work>
auto with_our_errors(Work work) try {
  return work();
} catch (const Error&) {
  throw;
} catch (const std::exception& error) {
  throw Error(std::string("Paddle Lite cannot run the model: ") + error.what());
}

// Lite's handles and shapes are allocated whenever they are asked for, so they are asked for once.
class Lite : public Backend {
 public:
  Lite(const Manifest& manifest, const Model& model, const Options& options)
      : nms_inside_(manifest.nms_inside), plane_(std::size_t(manifest.height) * manifest.width) {
    lite::MobileConfig config;
    config.set_model_from_buffer(static_cast<const char*>(model.graph.data), model.graph.size);
    config.set_threads(options.threads);
    config.set_power_mode(options.big_cores ? lite::LITE_POWER_HIGH : lite::LITE_POWER_NO_BIND);
    predictor_ = lite::CreatePaddlePredictor<lite::MobileConfig>(config);

    const std::size_t count = nms_inside_ ? 2 : manifest.outputs.size();
    require(predictor_->GetOutputNames().size() == count);
    for (std::size_t index = 0; index < count; ++index)
      outputs_.push_back(predictor_->GetOutput(int(index)));
    input_ = predictor_->GetInput(0);
    input_->Resize({manifest.batch, 3, manifest.height, manifest.width});
    std::fill_n(input_->mutable_data<float>(), manifest.batch * 3 * plane_, 0.f);
  }

  Input input() override { return {input_->mutable_data<float>(), plane_}; }

  void run() override {
    with_our_errors([&] { predictor_->Run(); });
  }

  Tensor output(int index) override {
    const lite::Tensor& tensor = *outputs_[index];
    if (nms_inside_) {  // every picture's rows, and then each one's count
      require(outputs_[1]->precision() == lite::PrecisionType::kInt32);
      const int rows = outputs_[1]->data<int>()[0];
      return {rows ? tensor.data<float>() : nullptr, 1, rows, 6, 0};
    }
    if (shapes_.empty()) learn_shapes();
    shapes_[index].data = tensor.data<float>();
    return shapes_[index];
  }

 private:
  static void require(bool fits) {
    if (!fits) throw Error("The model does not have the outputs that its manifest describes.");
  }

  void learn_shapes() {
    for (const auto& tensor : outputs_) {
      const lite::shape_t shape = tensor->shape();  // the batch comes first
      const std::size_t rank = shape.size();
      require((rank == 3 || rank == 4) && tensor->precision() == lite::PrecisionType::kFloat);
      const int rows = int(shape[rank - 2]), columns = int(shape[rank - 1]);
      shapes_.push_back(
          {nullptr, rank == 4 ? int(shape[1]) : 1, rows, columns, std::size_t(rows) * columns});
    }
  }

  bool nms_inside_;
  std::size_t plane_;
  std::shared_ptr<lite::PaddlePredictor> predictor_;
  std::unique_ptr<lite::Tensor> input_;
  std::vector<std::unique_ptr<const lite::Tensor>> outputs_;
  std::vector<Tensor> shapes_;
};

}  // namespace

std::unique_ptr<Backend> open_backend(const Manifest& manifest, const Model& model,
                                      const Options& options) {
  check_fits_lite(manifest, model.graph, Processor::here());
  return with_our_errors([&] { return std::make_unique<Lite>(manifest, model, options); });
}

}  // namespace ppdetectors
