// Runs any Paddle Lite export of this project: detect model.nb [picture.jpg [threads]]
// Everything about the model comes from its manifest, model.nb.json. The self-test runs first.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <vector>
#if defined(__aarch64__) || defined(__arm__)
#include <sys/auxv.h>
#endif

#include "paddle_api.h"
#define STB_IMAGE_IMPLEMENTATION
#include "stb_image.h"

namespace lite = paddle::lite_api;
using Json = nlohmann::json;
using Box = std::array<float, 4>;

struct Detection {
  int label;
  float score;
  Box box;
};

// Lite aborts on a file for another processor, precision or version, so those are checked first.
void check_fits(const std::string& path, const Json& manifest) {
  const std::string target = manifest["target"], converter = manifest["converter"];
  if (manifest["version"] != 1 || manifest["format"] != "lite") throw std::runtime_error("not a Lite manifest of version 1");
#if defined(__aarch64__)
  const std::string processor = "armv8";
  const bool has_fp16 = getauxval(AT_HWCAP) & (1 << 10);  // HWCAP_ASIMDHP
#elif defined(__arm__)
  const std::string processor = "armv7";
  const bool has_fp16 = getauxval(AT_HWCAP) & (1 << 23);
#else
  const std::string processor = "not ARM";
  const bool has_fp16 = false;
#endif
  if (target != processor) throw std::runtime_error("the model is for " + target + ", but this program is " + processor);
  if (manifest["precision"] == "fp16" && !has_fp16) throw std::runtime_error("the model is fp16, which this processor lacks; export it as fp32");
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file || static_cast<long long>(file.tellg()) != manifest["files"][".nb"]["bytes"])
    throw std::runtime_error(path + " is missing, or is not the file that " + converter + " wrote with this manifest");
}

// One picture as planar RGB from 0 to 255. `pixel(y, x, c)` gives its values.
template <typename Pixel>
void feed(lite::PaddlePredictor& predictor, const Json& manifest, Pixel pixel) {
  const int height = manifest["card"]["size"][0], width = manifest["card"]["size"][1];
  const int batch = std::max(1, manifest["input"]["batch"].get<int>());
  auto input = predictor.GetInput(0);
  input->Resize({batch, 3, height, width});
  float* out = input->mutable_data<float>();
  for (int plane = 0; plane < 3 * batch; ++plane)
    for (int y = 0; y < height; ++y)
      for (int x = 0; x < width; ++x) *out++ = pixel(y, x, plane % 3);
}

// Everything above `threshold` in the first picture, best first, in the input's pixels.
std::vector<Detection> candidates(lite::PaddlePredictor& predictor, const Json& manifest, float threshold) {
  predictor.Run();
  const auto first = predictor.GetOutput(0), second = predictor.GetOutput(1);
  std::vector<Detection> found;
  if (manifest["nms_inside"]) {  // rows of class, score and box; and each picture's count
    for (int row = 0; row < second->data<int>()[0]; ++row) {
      const float* v = first->data<float>() + 6 * row;
      if (v[1] > threshold) found.push_back({static_cast<int>(v[0]), v[1], {v[2], v[3], v[4], v[5]}});
    }
  } else {  // boxes [N, P, 4] and scores [N, P, K]
    const int priors = second->shape()[1], classes = second->shape()[2];
    const float *boxes = first->data<float>(), *scores = second->data<float>();
    for (int i = 0; i < priors * classes; ++i) {
      const float* v = boxes + 4 * (i / classes);
      if (scores[i] > threshold) found.push_back({i % classes, scores[i], {v[0], v[1], v[2], v[3]}});
    }
  }
  std::stable_sort(found.begin(), found.end(), [](auto& a, auto& b) { return a.score > b.score; });
  return found;
}

void self_test(lite::PaddlePredictor& predictor, const Json& manifest) {
  feed(predictor, manifest, [](int y, int x, int c) {
    return (x / 37 * 89 + y / 29 * 151 + c * (x / 61 + y / 43) * 67 + x * y % 23) % 256;
  });
  const auto found = candidates(predictor, manifest, -1);
  const float score_limit = manifest["self_test"]["score_tolerance"], box_limit = manifest["self_test"]["box_tolerance"];
  for (const std::vector<float> row : manifest["self_test"]["expected"]) {  // prior, class, score, box
    const auto matches = [&](const Detection& d) {
      bool close = d.label == row[1] && std::abs(d.score - row[2]) <= score_limit;
      for (int side = 0; side < 4; ++side) close = close && std::abs(d.box[side] - row[3 + side]) <= box_limit;
      return close;
    };
    if (std::none_of(found.begin(), found.end(), matches)) throw std::runtime_error("the self-test failed: this runtime gives other results than the checkpoint");
  }
}

float iou(const Box& a, const Box& b, float margin) {
  const float width = std::min(a[2], b[2]) - std::max(a[0], b[0]), height = std::min(a[3], b[3]) - std::max(a[1], b[1]);
  if (width < 0 || height < 0) return 0;
  const auto area = [&](const Box& v) { return (v[2] - v[0] + margin) * (v[3] - v[1] + margin); };
  const float common = (width + margin) * (height + margin);
  return common / std::max(area(a) + area(b) - common, 1e-9f);
}

// Greedy or Matrix NMS, as the manifest says, on candidates sorted best first.
std::vector<Detection> suppress(const std::vector<Detection>& found, const Json& nms, float threshold) {
  const bool greedy = nms["method"] == "greedy", gaussian = nms["method"] == "matrix-gaussian";
  const float limit = nms["iou"], sigma = nms["sigma"];
  std::vector<float> worst(found.size(), 0), factor(found.size(), 1);
  std::vector<Detection> kept;
  for (size_t j = 0; j < found.size(); ++j) {
    for (size_t i = 0; i < j; ++i) {
      if (found[i].label != found[j].label) continue;
      const float overlap = iou(found[i].box, found[j].box, greedy ? 0 : 1);
      worst[j] = std::max(worst[j], overlap);
      if (greedy && factor[i] > 0 && overlap > limit) factor[j] = 0;
      if (gaussian) factor[j] = std::min(factor[j], std::exp(sigma * (worst[i] * worst[i] - overlap * overlap)));
      if (!greedy && !gaussian && worst[i] < 1) factor[j] = std::min(factor[j], (1 - overlap) / (1 - worst[i]));
    }
    if (found[j].score * factor[j] > threshold) kept.push_back({found[j].label, found[j].score * factor[j], found[j].box});
  }
  std::stable_sort(kept.begin(), kept.end(), [](auto& a, auto& b) { return a.score > b.score; });
  kept.resize(std::min(kept.size(), nms["max_detections"].get<size_t>()));
  return kept;
}

// The weight of a pixel at `distance` in OpenCV's bicubic resize, which the models are evaluated with.
float cubic(float distance) {
  const float d = std::abs(distance);
  return d <= 1 ? (1.25f * d - 2.25f) * d * d + 1 : -0.75f * (((d - 5) * d + 8) * d - 4);
}

void detect(lite::PaddlePredictor& predictor, const Json& manifest, const char* path) {
  int width, height, channels;
  unsigned char* rgb = stbi_load(path, &width, &height, &channels, 3);
  if (!rgb) throw std::runtime_error(std::string(path) + ": " + stbi_failure_reason());
  const Json& card = manifest["card"];
  const float down = height / card["size"][0].get<float>(), across = width / card["size"][1].get<float>();
  feed(predictor, manifest, [&](int y, int x, int c) {
    const float row = (y + 0.5f) * down - 0.5f, column = (x + 0.5f) * across - 0.5f;
    const int top = std::floor(row), left = std::floor(column);
    float sum = 0;
    for (int i = top - 1; i <= top + 2; ++i)
      for (int j = left - 1; j <= left + 2; ++j)
        sum += cubic(row - i) * cubic(column - j) * rgb[(std::clamp(i, 0, height - 1) * width + std::clamp(j, 0, width - 1)) * 3 + c];
    return std::clamp(std::round(sum), 0.f, 255.f);
  });
  stbi_image_free(rgb);

  const float threshold = card["threshold"], inset = card["nms"]["inset"], grow = card["grow"];
  auto found = candidates(predictor, manifest, threshold);
  for (auto& d : found)
    for (int side = 0; side < 4; ++side)
      d.box[side] = std::clamp(d.box[side] * (side % 2 ? down : across), 0.f, (side % 2 ? height : width) - inset);
  for (const auto& d : manifest["nms_inside"] ? found : suppress(found, card["nms"], threshold))
    std::printf("%s %.3f %.1f %.1f %.1f %.1f\n", card["classes"][d.label].get<std::string>().c_str(), d.score, d.box[0], d.box[1], d.box[2] + grow, d.box[3] + grow);
}

int main(int count, char** arguments) try {
  if (count < 2) throw std::runtime_error("usage: detect model.nb [picture.jpg [threads]]");
  const std::string path = arguments[1];
  std::ifstream file(path + ".json");
  if (!file) throw std::runtime_error(path + ".json, the manifest, is missing");
  const Json manifest = Json::parse(file);
  check_fits(path, manifest);

  lite::MobileConfig config;
  config.set_model_from_file(path);
  config.set_threads(count > 3 ? std::stoi(arguments[3]) : 1);
  std::fprintf(stderr, "Loading a %s model from %s. If Lite aborts now, its library is of another version, or was built without extra ops or fp16.\n",
               manifest["precision"].get<std::string>().c_str(), manifest["converter"].get<std::string>().c_str());
  const auto predictor = lite::CreatePaddlePredictor<lite::MobileConfig>(config);
  self_test(*predictor, manifest);
  std::fprintf(stderr, "The self-test passed.\n");
  if (count > 2) detect(*predictor, manifest, arguments[2]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 2;
}
