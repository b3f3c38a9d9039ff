#include "fitness.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <string_view>
#if defined(__linux__)
#include <sys/auxv.h>
#endif

namespace ppdetectors {
namespace {

[[noreturn]] void refuse_mismatch(const std::string& what) {
  throw Error("The manifest does not describe this model: its " + what + " differs. Export again.");
}

void require_format(const Manifest& manifest, const std::string& format) {
  if (manifest.format != format)
    throw Error("This is an export for " + manifest.format + ", but the library was built for " +
                format + ". Export with --format " + format + ".");
}

// A table, list or string in a FlatBuffer, which is how a .nb holds its program.
class Flat {
 public:
  Flat(std::string_view buffer, std::uint64_t position) : buffer_(buffer), position_(position) {}

  Flat follow(std::uint64_t offset) const {
    return {buffer_, position_ + offset + read<std::uint32_t>(offset)};
  }
  Flat field(int number) const {
    const Flat layout(buffer_, position_ - read<std::int32_t>(0));
    const int entry = 4 + 2 * number;
    require(entry < layout.read<std::uint16_t>(0) && layout.read<std::uint16_t>(entry));
    return follow(layout.read<std::uint16_t>(entry));
  }
  std::uint64_t size() const { return read<std::uint32_t>(0); }
  Flat item(std::uint64_t index) const { return follow(4 + 4 * index); }
  std::string_view text() const { return bytes(4, size()); }

  // In a list of tables whose first field is a name.
  std::optional<Flat> named(std::string_view name) const {
    for (std::uint64_t index = 0; index < size(); ++index)
      if (item(index).field(0).text() == name) return item(index);
    return {};
  }

  template <typename Number>
  Number read(std::uint64_t offset) const {
    Number number;
    std::memcpy(&number, bytes(offset, sizeof number).data(), sizeof number);
    return number;
  }

  static void require(bool valid) {
    if (!valid) throw Error("The .nb file is not a Paddle Lite model that this library knows.");
  }

 private:
  std::string_view bytes(std::uint64_t offset, std::uint64_t count) const {
    const std::uint64_t start = position_ + offset;
    require(start <= buffer_.size() && count <= buffer_.size() - start);
    return buffer_.substr(start, count);
  }

  std::string_view buffer_;
  std::uint64_t position_;
};

// Field numbers in Lite's schema, and two of its enums.
enum { kBlocks = 0, kVariables = 2, kOps = 3, kAttributes = 3, kString = 4 };
enum { kType = 1, kLodTensor = 2, kTensor = 0, kDimensions = 1 };
enum { kHost = 1, kArm = 4, kHalf = 5 };
constexpr int kProgramStart = 26;  // after the format's version, the converter's, and a length

void check_input(const Manifest& manifest, const Flat& block) {
  const auto input = block.field(kVariables).named(manifest.input_name);
  if (!input) refuse_mismatch("input's name");
  const Flat shape = input->field(kType).field(kLodTensor).field(kTensor).field(kDimensions);
  const auto side = [&](int axis) { return shape.read<std::int64_t>(4 + 8 * axis); };
  if (shape.size() != 4 || std::max<std::int64_t>(side(0), 1) != manifest.batch || side(1) != 3 ||
      side(2) != manifest.height || side(3) != manifest.width)
    refuse_mismatch("input's size");
}

void check_kernels(const Flat& block, const Processor& processor) {
  const Flat ops = block.field(kOps);
  for (std::uint64_t index = 0; index < ops.size(); ++index) {
    const auto kernel = ops.item(index).field(kAttributes).named("__@kernel_type_attr@__");
    Flat::require(kernel.has_value());
    const std::string name(kernel->field(kString).text());  // op/alias/target/precision/layout
    int target = 0, precision = 0;
    Flat::require(std::sscanf(name.c_str(), "%*[^/]/%*[^/]/%3d/%3d", &target, &precision) == 2);
    if (target != kHost && target != kArm)
      throw Error("The model is not for ARM. Use model.nb, not its x86 twin.");
    if (precision == kHalf && !processor.has_fp16)
      throw Error("The model computes in fp16, which this processor lacks. Export it as fp32.");
  }
}

}  // namespace

Processor Processor::here() {
#if defined(__aarch64__) && defined(__linux__)
  return {"armv8", (getauxval(AT_HWCAP) & 1 << 10) != 0};  // HWCAP_ASIMDHP
#elif defined(__arm__) && defined(__linux__)
  return {"armv7", (getauxval(AT_HWCAP) & 1 << 23) != 0};
#else
  return {"neither ARM Linux nor Android", false};
#endif
}

void check_fits_lite(const Manifest& manifest, Bytes graph, const Processor& processor) {
  require_format(manifest, "lite");
  if (manifest.target != processor.name)
    throw Error("The model is for " + manifest.target + ", but this program is " + processor.name +
                ".");
  const std::string_view file(static_cast<const char*>(graph.data), graph.size);
  Flat::require(Flat(file, 0).read<std::uint16_t>(0) == 2);
  const Flat block = Flat(file, kProgramStart).follow(0).field(kBlocks).item(0);
  check_input(manifest, block);
  check_kernels(block, processor);
}

void check_fits_ncnn(const Manifest& manifest, Bytes graph) {
  require_format(manifest, "ncnn");
  const std::string input = " 0 1 " + manifest.input_name + " 0=" + std::to_string(manifest.width) +
                            " 1=" + std::to_string(manifest.height) + " 2=3\n";
  const std::string_view file(static_cast<const char*>(graph.data), graph.size);
  if (file.find(input) == file.npos || manifest.batch != 1) refuse_mismatch("input's name or size");
}

}  // namespace ppdetectors
