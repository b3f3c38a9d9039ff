// Runs an export's self-test, then prints what is in a picture. It does not
// read EXIF.
#include <ppdetectors/detector.h>

#include <cstdio>
#define STB_IMAGE_IMPLEMENTATION
#include <stb_image.h>

int main(int count, char **arguments) try {
  using namespace ppdetectors;
  if (count < 2)
    throw Error("usage: detect model.nb|model.param [picture.jpg [threads]]");
  Detector detector =
      Detector::open(arguments[1], {count > 3 ? std::atoi(arguments[3]) : 1});
  std::fprintf(stderr, "The self-test passed.\n");
  if (count < 3)
    return 0;

  int width, height;
  unsigned char *rgb = stbi_load(arguments[2], &width, &height, nullptr, 3);
  if (!rgb)
    throw Error(std::string(arguments[2]) + ": " + stbi_failure_reason());
  const Frame frame =
      Frame::rgb({rgb, std::size_t(3) * width * height}, width, height);
  for (const auto &[box, score, class_id, label] : detector.detect(frame))
    std::printf("%s %.3f %.1f %.1f %.1f %.1f\n", label, score, box.left,
                box.top, box.right, box.bottom);
  stbi_image_free(rgb);
} catch (const std::exception &error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 2;
}
