// Calls the library as standard input says, and answers on standard output: see
// device.py.
#include <ppdetectors/detector.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <sstream>

using namespace ppdetectors;

static std::atomic<long> allocations;

// Every allocation in the process is counted: operator new ends in one of these
// too.
#if defined(__SANITIZE_ADDRESS__)
extern "C" void __sanitizer_malloc_hook(const volatile void *, std::size_t) {
  ++allocations;
}
#else
extern "C" {
void *__libc_malloc(std::size_t);
void *__libc_calloc(std::size_t, std::size_t);
void *__libc_realloc(void *, std::size_t);
void *__libc_memalign(std::size_t, std::size_t);

void *malloc(std::size_t size) { return ++allocations, __libc_malloc(size); }
void *calloc(std::size_t count, std::size_t size) {
  return ++allocations, __libc_calloc(count, size);
}
void *realloc(void *old, std::size_t size) {
  return ++allocations, __libc_realloc(old, size);
}
void *aligned_alloc(std::size_t step, std::size_t size) {
  return ++allocations, __libc_memalign(step, size);
}
int posix_memalign(void **out, std::size_t step, std::size_t size) {
  return !(*out = aligned_alloc(step, size));
}
}
#endif

// Each has memory of just its size, so that a sanitiser sees any read past the
// end.
static std::vector<char> read_buffer(std::istream &words) {
  std::size_t size = 0;
  words >> size;
  std::vector<char> buffer(size);
  if (size && std::fread(buffer.data(), 1, size, stdin) != size)
    std::exit(1);
  return buffer;
}

static void detect(Detector &detector, std::istream &words,
                   const Bytes *buffers) {
  std::string layout;
  int width, height, stride, uv_stride, uv_step;
  words >> layout >> width >> height >> stride >> uv_stride >> uv_step;
  const auto chroma = [&](int index) {
    return Plane{buffers[index], uv_stride, uv_step};
  };
  Frame frame =
      layout == "rgb"    ? Frame::rgb(buffers[0], width, height, stride)
      : layout == "rgba" ? Frame::rgba(buffers[0], width, height, stride)
      : layout == "nv21" ? Frame::nv21(buffers[0], width, height, stride)
      : layout == "nv12" ? Frame::nv12(buffers[0], width, height, stride)
                         : Frame::yuv420({buffers[0], stride}, chroma(1),
                                         chroma(2), width, height);
  std::string threshold;
  words >> frame.rotation >> frame.mirror >> frame.video_range >> threshold;

  const long before = allocations;
  const auto &found = threshold == "None"
                          ? detector.detect(frame)
                          : detector.detect(frame, std::stof(threshold));
  std::printf("ok %ld %zu\n", allocations - before, found.size());
  for (const auto &[box, score, class_id, label] : found)
    std::printf("%.9g %.9g %.9g %.9g %.9g %d %s\n", box.left, box.top,
                box.right, box.bottom, score, class_id, label);
}

int main() {
  std::optional<Detector> detector;
  for (char line[256]; std::fgets(line, sizeof line, stdin);
       std::fflush(stdout))
    try {
      std::istringstream words(line);
      const std::vector<char> held[] = {read_buffer(words), read_buffer(words),
                                        read_buffer(words)};
      const auto view = [&](int index) {
        return Bytes{held[index].data(), held[index].size()};
      };
      const Bytes buffers[] = {view(0), view(1), view(2)};
      std::string command;
      words >> command;
      if (command == "open") {
        Options options;
        words >> options.threads >> options.big_cores;
        const long before = allocations;
        detector.emplace(Model{buffers[0], buffers[1], buffers[2]}, options);
        std::printf("ok %ld 0\n", allocations - before);
      } else {
        detect(detector.value(), words, buffers);
      }
    } catch (const Error &error) {
      std::printf("error %zu\n%s", std::string(error.what()).size(),
                  error.what());
    }
}
