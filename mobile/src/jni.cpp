// The native half of java/ppdetectors/Detector.java. No C++ exception leaves it.
#include <jni.h>

#include <algorithm>

#include "ppdetectors/detector.h"

using namespace ppdetectors;

namespace {

enum Layout { kRgb, kRgba, kNv21, kNv12, kYuv };

struct Handle {
  Detector detector;
  const std::vector<Detection>* found = nullptr;
};

Handle& held(jlong handle) { return *reinterpret_cast<Handle*>(handle); }

// Gives what `work` does, or else 0 with a Java exception pending.
template <typename Work>
auto guarded(JNIEnv* java, Work work) -> decltype(work()) {
  const auto raise = [java](const char* type, std::string message) {
    // A message may quote a damaged file, and Android aborts on text that is not its own UTF-8.
    std::replace_if(message.begin(), message.end(), [](char c) { return c & 0x80; }, '?');
    java->ThrowNew(java->FindClass(type), message.c_str());
  };
  try {
    return work();
  } catch (const Error& error) {
    raise("java/lang/IllegalArgumentException", error.what());
  } catch (const std::bad_alloc&) {
    raise("java/lang/OutOfMemoryError", "There is not enough memory for the model.");
  } catch (const std::exception& error) {
    raise("java/lang/RuntimeException", error.what());
  }
  return 0;
}

std::vector<jbyte> copy_of(JNIEnv* java, jbyteArray array) {
  std::vector<jbyte> bytes(array ? java->GetArrayLength(array) : 0);
  if (!bytes.empty()) java->GetByteArrayRegion(array, 0, jsize(bytes.size()), bytes.data());
  return bytes;
}

Bytes plane_of(JNIEnv* java, jobjectArray planes, jintArray extents, int index) {
  const jobject buffer = java->GetObjectArrayElement(planes, index);
  const auto* memory = static_cast<char*>(buffer ? java->GetDirectBufferAddress(buffer) : nullptr);
  jint extent[2];
  java->GetIntArrayRegion(extents, 2 * index, 2, extent);
  return memory ? Bytes{memory + extent[0], std::size_t(extent[1])} : Bytes{};
}

}  // namespace

#define METHOD(Result, name) extern "C" JNIEXPORT Result JNICALL Java_ppdetectors_Detector_##name

METHOD(jlong, open)(JNIEnv* java, jclass, jbyteArray manifest, jbyteArray graph, jbyteArray weights,
                    jint threads, jboolean big_cores) {
  return guarded(java, [&] {
    const std::vector<jbyte> files[] = {copy_of(java, manifest), copy_of(java, graph),
                                        copy_of(java, weights)};
    const auto file = [&](int index) { return Bytes{files[index].data(), files[index].size()}; };
    const Model model{file(0), file(1), file(2)};
    return reinterpret_cast<jlong>(new Handle{Detector(model, {threads, bool(big_cores)})});
  });
}

METHOD(void, free)(JNIEnv*, jclass, jlong handle) { delete reinterpret_cast<Handle*>(handle); }

METHOD(jfloat, modelThreshold)(JNIEnv*, jclass, jlong handle) {
  return held(handle).detector.threshold();
}

METHOD(jint, classCount)(JNIEnv*, jclass, jlong handle) {
  return jint(held(handle).detector.classes().size());
}

// As bytes, since JNI's own strings spell emoji and rare Chinese characters otherwise than UTF-8.
METHOD(jbyteArray, className)(JNIEnv* java, jclass, jlong handle, jint id) {
  const std::string& name = held(handle).detector.classes()[id];
  const jsize size = jsize(name.size());
  const jbyteArray bytes = java->NewByteArray(size);
  if (bytes) java->SetByteArrayRegion(bytes, 0, size, reinterpret_cast<const jbyte*>(name.data()));
  return bytes;
}

METHOD(jint, run)(JNIEnv* java, jclass, jlong handle, jint layout, jobjectArray planes,
                  jintArray extents, jint width, jint height, jint row_stride, jint uv_row_stride,
                  jint uv_pixel_stride, jint rotation, jboolean mirror, jboolean video_range,
                  jfloat threshold) {
  return guarded(java, [&] {
    const Bytes first = plane_of(java, planes, extents, 0);
    const auto chroma = [&](int index) {
      return Plane{plane_of(java, planes, extents, index), uv_row_stride, uv_pixel_stride};
    };
    constexpr decltype(&Frame::rgb) in_one_buffer[] = {Frame::rgb, Frame::rgba, Frame::nv21,
                                                       Frame::nv12};
    Frame frame = layout == kYuv
                      ? Frame::yuv420({first, row_stride, 1}, chroma(1), chroma(2), width, height)
                      : in_one_buffer[layout](first, width, height, row_stride);
    frame.rotation = rotation;
    frame.mirror = mirror;
    frame.video_range = video_range;
    held(handle).found = &held(handle).detector.detect(frame, threshold);
    return jint(held(handle).found->size());
  });
}

METHOD(void, copyResults)(JNIEnv* java, jclass, jlong handle, jfloatArray rows) {
  jsize start = 0;
  for (const auto& [box, score, class_id, label] : *held(handle).found) {
    const jfloat row[] = {box.left, box.top, box.right, box.bottom, score, float(class_id)};
    java->SetFloatArrayRegion(rows, start, 6, row);
    start += 6;
  }
}
