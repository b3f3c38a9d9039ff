// The public class: loading, from memory or from files.
#include "ppdetectors/detector.h"

#include <filesystem>
#include <fstream>

#include "pipeline.h"

namespace ppdetectors {
namespace {

constexpr int kMostThreads = 64;
constexpr std::uintmax_t kLargestFile = 1 << 30;

std::string read_file(const std::filesystem::path& path) {
  std::error_code failure;
  const std::uintmax_t size = std::filesystem::file_size(path, failure);
  if (failure) throw Error(path.string() + " cannot be read: " + failure.message() + ".");
  if (size > kLargestFile) throw Error(path.string() + " is too large to be part of an export.");
  std::string content(size, 0);
  if (!std::ifstream(path, std::ios::binary).read(content.data(), size))
    throw Error(path.string() + " cannot be read.");
  return content;
}

Bytes view(const std::string& content) { return {content.data(), content.size()}; }

}  // namespace

Detector::Detector(const Model& model, const Options& options) {
  if (options.threads < 1 || options.threads > kMostThreads)
    throw Error("Threads are from 1 to " + std::to_string(kMostThreads) + ", not " +
                std::to_string(options.threads) + ".");
  Manifest manifest(model);
  auto backend = open_backend(manifest, model, options);
  pipeline_ = std::make_unique<Pipeline>(std::move(manifest), std::move(backend));
}

Detector Detector::open(const std::string& path, const Options& options) {
  std::filesystem::path file = path;
  const std::string graph = read_file(file), manifest = read_file(path + ".json");
  const std::string weights =
      file.extension() == ".param" ? read_file(file.replace_extension(".bin")) : "";
  return Detector({view(manifest), view(graph), view(weights)}, options);
}

Detector::Detector(Detector&&) noexcept = default;
Detector& Detector::operator=(Detector&&) noexcept = default;
Detector::~Detector() = default;

const std::vector<Detection>& Detector::detect(const Frame& frame, float threshold) {
  return pipeline_->detect(frame, threshold);
}

float Detector::threshold() const { return pipeline_->manifest().threshold; }
const std::vector<std::string>& Detector::classes() const { return pipeline_->manifest().classes; }

}  // namespace ppdetectors
