// ncnn, on the CPU.
#include <cpu.h>
#include <datareader.h>
#include <net.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "backend.h"
#include "fitness.h"

namespace ppdetectors {
namespace {

// ncnn's own reader of memory knows no end, and keeps pointers into the caller's bytes.
class Reader : public ncnn::DataReader {
 public:
  explicit Reader(Bytes bytes) : bytes_(bytes) {}

  std::size_t read(void* to, std::size_t size) const override {
    size = std::min(size, bytes_.size - done_);
    std::memcpy(to, static_cast<const char*>(bytes_.data) + done_, size);
    done_ += size;
    return size;
  }

 private:
  Bytes bytes_;
  mutable std::size_t done_ = 0;
};

class Ncnn : public Backend {
 public:
  Ncnn(const Manifest& manifest, const Model& model, const Options& options)
      : height_(manifest.height),
        width_(manifest.width),
        big_cores_(options.big_cores),
        input_name_(manifest.input_name),
        output_names_(manifest.outputs),
        outputs_(output_names_.size()) {
    ncnn::Option& settings = net_.opt;
    settings.num_threads = options.threads;
    if (big_cores_)
      settings.num_threads = std::clamp(ncnn::get_big_cpu_count(), 1, options.threads);
    // On ARM it computes in fp16 unless told not to.
    settings.use_fp16_packed = settings.use_fp16_storage = settings.use_fp16_arithmetic =
        manifest.precision != "fp32";
    settings.use_bf16_storage = settings.use_vulkan_compute = false;
    // With its built-in pools, it would copy every output to the heap.
    settings.blob_allocator = &maps_;
    settings.workspace_allocator = &workspace_;
    maps_.set_size_compare_ratio(0), workspace_.set_size_compare_ratio(0);

    const std::string graph(static_cast<const char*>(model.graph.data), model.graph.size);
    if (net_.load_param_mem(graph.c_str()) || net_.load_model(Reader(model.weights)))
      throw Error("ncnn cannot load the model. Its build may lack a layer, or int8.");
    const auto& names = net_.output_names();
    for (const std::string& name : output_names_)
      if (std::find(names.begin(), names.end(), name) == names.end())
        throw Error("The model has no output '" + name + "', which its manifest describes.");
  }

  Input input() override {
    extractor_.reset();
    for (ncnn::Mat& output : outputs_) output.release();
    input_.create(width_, height_, 3, sizeof(float), &maps_);
    if (input_.empty()) throw std::bad_alloc();
    return {static_cast<float*>(input_.data), input_.cstep};
  }

  void run() override {
    // Binding holds for the calling thread and its team, and a camera's thread is not the loader's.
    if (big_cores_ && bound_ != std::this_thread::get_id()) {
      ncnn::set_cpu_thread_affinity(ncnn::get_cpu_thread_affinity_mask(/*big cores*/ 2));
      bound_ = std::this_thread::get_id();
    }
    extractor_.emplace(net_.create_extractor());
    require(extractor_->input(input_name_.c_str(), input_));
    input_.release();  // as the only owner, ncnn can work on it in place
    for (std::size_t index = 0; index < outputs_.size(); ++index)
      require(extractor_->extract(output_names_[index].c_str(), outputs_[index], /*as it is*/ 1));
  }

  Tensor output(int index) override {
    ncnn::Mat& map = outputs_[index];
    require(extractor_->extract(output_names_[index].c_str(), map));  // unpacked, and as floats
    return {static_cast<const float*>(map.data), map.c, map.h, map.w, map.cstep};
  }

 private:
  static void require(int status) {
    if (status) throw Error("ncnn failed to run the model (" + std::to_string(status) + ").");
  }

  int height_, width_;
  bool big_cores_;
  std::thread::id bound_;
  std::string input_name_;
  std::vector<std::string> output_names_;
  ncnn::PoolAllocator maps_, workspace_;  // before all that holds their memory
  ncnn::Net net_;
  ncnn::Mat input_;
  std::vector<ncnn::Mat> outputs_;
  std::optional<ncnn::Extractor> extractor_;
};

}  // namespace

std::unique_ptr<Backend> open_backend(const Manifest& manifest, const Model& model,
                                      const Options& options) {
  check_fits_ncnn(manifest, model.graph);
  return std::make_unique<Ncnn>(manifest, model, options);
}

}  // namespace ppdetectors
