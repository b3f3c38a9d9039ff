#include "manifest.h"

#include <nlohmann/json.hpp>

#include "self_test.h"
#include "sha256.h"

namespace ppdetectors {
namespace {

using Json = nlohmann::json;
constexpr std::size_t kLargestManifest = 1 << 26;
constexpr int kMost = 1000000;
constexpr float kLikely = 0.2f;  // as in ppcommon/runtime/pipeline.py

// A value with its path, so that every complaint can say where.
class Field {
 public:
  Field(const Json& json, std::string path) : json_(json), path_(std::move(path)) {}

  bool has(const char* key) const { return json_.contains(key) && !json_.at(key).is_null(); }

  Field operator[](const char* key) const {
    const std::string path = path_.empty() ? key : path_ + "." + key;
    if (!has(key)) throw Error("The manifest is damaged: it has no " + path + ".");
    return {json_.at(key), path};
  }

  std::vector<Field> list(std::size_t fewest, std::size_t most) const {
    require(json_.is_array() && json_.size() >= fewest && json_.size() <= most);
    std::vector<Field> items;
    for (const Json& item : json_) items.emplace_back(item, path_);
    return items;
  }

  double number(double low, double high) const {
    require(json_.is_number() && json_.get<double>() >= low && json_.get<double>() <= high);
    return json_.get<double>();
  }

  int integer(int low, int high) const {
    require(json_.is_number_integer());
    return int(number(low, high));
  }

  bool flag() const {
    require(json_.is_boolean());
    return json_.get<bool>();
  }

  std::string text() const {
    require(json_.is_string());
    return json_.get<std::string>();
  }

  std::string one_of(std::initializer_list<const char*> known) const {
    for (const char* value : known)
      if (text() == value) return value;
    throw Error("The manifest's " + path_ + " is '" + text().substr(0, 200) +
                "', which this library cannot run.");
  }

  void require(bool valid) const {
    if (!valid) throw Error("The manifest is damaged: " + path_ + " has an impossible value.");
  }

 private:
  const Json& json_;
  std::string path_;
};

Json parse(Bytes bytes) {
  if (!bytes.data || bytes.size > kLargestManifest)
    throw Error("The manifest is missing, or is far too large to be one.");
  const char* text = static_cast<const char*>(bytes.data);
  Json json = Json::parse(text, text + bytes.size, nullptr, /*allow_exceptions=*/false);
  if (!json.is_object())
    throw Error("The manifest is damaged, or is another file: it is not JSON.");
  return json;
}

void read_input(const Field& input, Manifest& manifest) {
  input["layout"].one_of({"NCHW"});
  input["type"].one_of({"float32"});
  input["colour"].one_of({"RGB"});
  const auto range = input["range"].list(2, 2);
  range[0].integer(0, 0), range[1].integer(255, 255);
  const std::string resize = input["resize"].one_of(
      {"stretch, bicubic", "stretch, bilinear", "letterbox, bicubic", "letterbox, bilinear"});
  manifest.letterbox = resize.find("letterbox") != resize.npos;
  manifest.bicubic = resize.find("bicubic") != resize.npos;
  manifest.input_name = input["name"].text();
  manifest.batch = std::max(1, input["batch"].integer(0, kMost));
}

NmsSettings read_nms(const Field& nms) {
  using Method = NmsSettings::Method;
  const std::string method = nms["method"].one_of({"greedy", "matrix", "matrix-gaussian"});
  return {method == "greedy"   ? Method::greedy
          : method == "matrix" ? Method::matrix
                               : Method::matrix_gaussian,
          float(nms["iou"].number(0, 1)),
          float(nms["sigma"].number(0, kMost)),
          float(nms["inset"].number(0, kMost)),
          nms["candidates_per_class"].integer(1, kMost),
          nms["max_detections"].integer(1, kMost)};
}

void read_card(const Field& card, int version, Manifest& manifest) {
  for (const Field& name : card["classes"].list(1, kMost)) manifest.classes.push_back(name.text());
  const auto size = card["size"].list(2, 2);
  manifest.height = size[0].integer(32, 4096);
  manifest.width = size[1].integer(32, 4096);
  if (card.has("tile")) manifest.tile = card["tile"].integer(1, kMost);
  manifest.threshold = card["threshold"].number(0, 1);
  manifest.grow = card["grow"].number(0, kMost);
  manifest.nms = read_nms(card["nms"]);
  // Version 1 need not say whether anyone chose the caps. Nobody chose the usual ones.
  const bool usual =
      manifest.nms.max_detections == 100 && manifest.nms.candidates_per_class == 1000;
  if (version == 1 && !card.has("caps_follow_data") ? usual : card["caps_follow_data"].flag())
    manifest.nms.exempt = std::min(manifest.threshold, kLikely);
}

Decoding read_decoding(const Field& field, int classes) {
  Decoding decoding;
  field["classes"].integer(classes, classes);
  for (const Field& stride : field["strides"].list(1, 16))
    decoding.strides.push_back(stride.integer(1, 4096));
  if (field["kind"].one_of({"bins", "anchors"}) == "bins") {
    decoding.kind = Decoding::Kind::bins;
    decoding.bins = field["bins"].integer(1, 1024);
    decoding.aligned = field["aligned"].flag();
    return decoding;
  }
  decoding.kind = Decoding::Kind::anchors;
  decoding.alpha = field["alpha"].number(0, kMost);
  decoding.iou_share = field["iou_share"].number(0, 1);
  const std::size_t levels = decoding.strides.size();
  for (const Field& level : field["anchors"].list(levels, levels)) {
    auto& anchors = decoding.anchors.emplace_back();
    for (const Field& anchor : level.list(1, 1024)) {
      const auto sides = anchor.list(2, 2);
      anchors.push_back({float(sides[0].number(0, kMost)), float(sides[1].number(0, kMost))});
    }
  }
  return decoding;
}

SelfTest read_self_test(const Field& field, int classes) {
  field["input"].one_of({kPattern});
  SelfTest test{{},
                float(field["score_tolerance"].number(0, 1)),
                float(field["box_tolerance"].number(0, kMost))};
  for (const Field& item : field["expected"].list(0, 1024)) {
    const auto row = item.list(7, 7);
    const auto side = [&](int index) { return float(row[index].number(-3e38, 3e38)); };
    test.expected.push_back({row[0].integer(0, INT32_MAX),
                             row[1].integer(0, classes - 1),
                             float(row[2].number(0, 1)),
                             {side(3), side(4), side(5), side(6)}});
  }
  return test;
}

// Runtimes crash on files that they do not expect, so none reaches them.
void check_file(const Field& files, const char* suffix, Bytes bytes) {
  const Field file = files[suffix];
  if (!bytes.data || file["bytes"].number(0, 1e15) != bytes.size ||
      file["sha256"].text() != sha256(bytes))
    throw Error(std::string("The ") + suffix + " file is missing, damaged, or not the one that " +
                "was written with this manifest. Copy all of the export's files, or export again.");
}

}  // namespace

Manifest::Manifest(const Model& model) {
  const Json json = parse(model.manifest);
  const Field root(json, "");
  const int version = root["version"].integer(0, INT32_MAX);
  if (version != 1 && version != 2)
    throw Error("The manifest has version " + std::to_string(version) +
                ", but this library reads 1 and 2. Upgrade it.");
  format = root["format"].one_of({"lite", "ncnn"});
  precision = root["precision"].one_of({"fp32", "fp16", "int8"});
  target = format == "lite" ? root["target"].one_of({"armv8", "armv7"})
                            : root["target"].one_of({"any processor"});
  read_input(root["input"], *this);
  read_card(root["card"], version, *this);
  self_test = read_self_test(root["self_test"], int(classes.size()));

  nms_inside = root["nms_inside"].flag();
  root["nms_inside"].require(!nms_inside || !root.has("decoding"));
  if (root.has("decoding")) {
    decoding = read_decoding(root["decoding"], int(classes.size()));
    for (std::size_t level = 0; level < decoding->strides.size(); ++level)
      outputs.push_back("level_" + std::to_string(level));
  } else if (nms_inside) {
    outputs = {"detections"};
  } else {
    outputs = {"boxes", "scores"};
  }

  check_file(root["files"], format == "lite" ? ".nb" : ".param", model.graph);
  if (format == "ncnn") check_file(root["files"], ".bin", model.weights);
}

}  // namespace ppdetectors
