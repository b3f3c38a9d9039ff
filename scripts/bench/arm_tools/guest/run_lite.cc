// On the board: run_lite MODEL.nb FOLDER BATCH HEIGHT WIDTH. runtimes.py describes the folder's files.
// After one inference to warm up, a second is counted: whole, or op by op when this is built with BY_LAYER.
// That walks Lite's private list of ops, so it needs Lite's source tree, its flags and -fno-access-control.
#include <unistd.h>

#include <fstream>
#include <string>

#ifdef BY_LAYER
#include "lite/api/light_api.h"
#else
#include "paddle_api.h"
#endif

namespace api = paddle::lite_api;

static void mark(long segment) { lseek(-7, segment, 0); }

#ifdef BY_LAYER
// The op's kind and, after a tab, its kernel and its output's shape.
static std::string describe(paddle::lite::Instruction& step) {
  const auto* op = step.op()->op_info();
  const auto shape = [&](const std::string& name) { return step.op_->scope()->FindVar(name)->Get<paddle::lite::Tensor>().dims(); };
  const auto result = shape(op->Output(op->HasOutput("Output") ? "Output" : "Out")[0]);
  const auto precision = api::PrecisionToStr(step.kernel()->precision());
  std::string kind = op->Type();
  if (op->HasInput("Filter")) {
    const auto size = std::to_string(shape(op->Input("Filter")[0])[2]);
    kind += " " + size + "x" + size + "/" + std::to_string(op->GetAttr<std::vector<int>>("strides")[0]);
    if (step.kernel()->precision() == PRECISION(kInt8)) kind += " int8";
  }
  const bool excites = result.size() == 4 && (result[2] * result[3] == 1 || kind == "elementwise_mul");
  return (excites ? "squeeze-excite\t" + kind + " " : kind + "\t") + precision + "/" + step.kernel()->alias() + " " + result.repr();
}

static void count(api::PaddlePredictor& predictor, std::ostream& layers) {
  long segment = 1;
  for (auto& step : static_cast<paddle::lite::LightPredictorImpl&>(predictor).raw_predictor_->program_->instructions_[0]) {
    if (step.is_feed_fetch_op()) continue;
    mark(++segment);
    step.Run();
    mark(0);
    layers << segment << '\t' << describe(step) << '\n';
  }
}
#else
static void count(api::PaddlePredictor& predictor, std::ostream&) {
  mark(1);
  predictor.Run();
  mark(0);
}
#endif

static long elements(const api::shape_t& shape) {
  long product = 1;
  for (const auto extent : shape) product *= extent;
  return product;
}

int main(int, char** arguments) {
  const std::string folder = std::string(arguments[2]) + "/";
  const api::shape_t shape{std::stol(arguments[3]), 3, std::stol(arguments[4]), std::stol(arguments[5])};
  api::MobileConfig config;
  config.set_model_from_file(arguments[1]);
  config.set_threads(1);
  const auto predictor = api::CreatePaddlePredictor(config);
  const auto feed = [&] {
    const auto input = predictor->GetInput(0);
    input->Resize(shape);
    std::ifstream(folder + "input").read(reinterpret_cast<char*>(input->mutable_data<float>()), 4 * elements(shape));
  };
  std::ofstream layers(folder + "layers"), outputs(folder + "outputs");
  feed();
  predictor->Run();
  feed();
  count(*predictor, layers);

  for (size_t index = 0; index < predictor->GetOutputNames().size(); ++index) {
    const auto output = predictor->GetOutput(index);
    outputs << (output->precision() == api::PrecisionType::kInt32 ? "int32" : "float32");
    for (const auto extent : output->shape()) outputs << ' ' << extent;
    outputs << '\n';
    std::ofstream file(folder + "output_" + std::to_string(index));
    if (const long size = elements(output->shape())) file.write(reinterpret_cast<const char*>(output->data<float>()), 4 * size);
  }
}
