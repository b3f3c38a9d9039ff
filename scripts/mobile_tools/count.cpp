// count GRAPH WEIGHTS|- WIDTH HEIGHT [LAYOUT ROTATION FILE]..., on an emulated
// board. Each frame has three segments: the work before the network, the
// network, and the work after it.
#include <unistd.h>

#include <fstream>
#include <iostream>
#include <iterator>

#include "pipeline.h"

using namespace ppdetectors;

static int segment;
static void next_segment() { lseek(-7, segment ? ++segment : 0, 0); }

class Marked : public Backend {
public:
  explicit Marked(std::unique_ptr<Backend> real) : real_(std::move(real)) {}
  Input input() override { return real_->input(); }
  void run() override { next_segment(), real_->run(), next_segment(); }
  Tensor output(int index) override { return real_->output(index); }

private:
  std::unique_ptr<Backend> real_;
};

struct File {
  explicit File(const std::string &path) {
    std::ifstream file(path, std::ios::binary);
    content.assign(std::istreambuf_iterator<char>(file), {});
  }
  operator Bytes() const { return {content.data(), content.size()}; }
  std::string content;
};

int main(int count, char **arguments) {
  const File manifest_file(arguments[1] + std::string(".json")),
      graph(arguments[1]), weights(arguments[2]);
  const int width = std::stoi(arguments[3]), height = std::stoi(arguments[4]);
  const Model model{manifest_file, graph, weights};
  const Manifest manifest(model);
  Pipeline pipeline(
      manifest, std::make_unique<Marked>(open_backend(manifest, model, {})));

  for (int at = 5; at + 2 < count; at += 3) {
    const std::string layout = arguments[at];
    const File pixels(arguments[at + 2]);
    const auto view = layout == "rgb"    ? Frame::rgb
                      : layout == "rgba" ? Frame::rgba
                                         : Frame::nv21;
    Frame frame = view(pixels, width, height, 0);
    frame.rotation = std::stoi(arguments[at + 1]);
    lseek(-7, ++segment, 0);
    const std::size_t found = pipeline.detect(frame, manifest.threshold).size();
    lseek(-7, 0, 0);
    std::cout << found << "\n";
  }
}
