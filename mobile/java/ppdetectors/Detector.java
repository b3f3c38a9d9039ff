package ppdetectors;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/**
 * Runs an export on camera frames. See docs/mobile.md.
 *
 * <p>Each {@code detect} method gives the number of detections, which are then read by index, best
 * first, until the next frame. So a frame makes no garbage. A buffer is read from its position to
 * its limit, and is left as it was; one that is not direct is copied first.
 *
 * <p>A model, option or frame that cannot be used throws {@link IllegalArgumentException}.
 */
public final class Detector implements AutoCloseable {
  static {
    System.loadLibrary("ppdetectors_jni");
  }

  // These mirror src/jni.cpp.
  private static final int RGB = 0, RGBA = 1, NV21 = 2, NV12 = 3, YUV = 4;
  private static final int LEFT = 0, TOP = 1, RIGHT = 2, BOTTOM = 3, SCORE = 4, CLASS = 5, ROW = 6;

  private final List<String> classes;
  private final ByteBuffer[] planes = new ByteBuffer[3], copies = new ByteBuffer[3];
  private final int[] extents = new int[6]; // each plane's start and size
  private long handle;
  private float threshold;
  private int rotation, count;
  private boolean mirror, videoRange;
  private float[] found = new float[100 * ROW];

  /**
   * Checks the files against the manifest and runs its self-test, so call it off the main thread.
   *
   * @param manifest model.nb.json or model.param.json
   * @param graph model.nb or model.param
   * @param weights model.bin, or null for Paddle Lite
   * @param bigCores binds the work, and so the calling thread, to the fastest cores
   */
  public Detector(byte[] manifest, byte[] graph, byte[] weights, int threads, boolean bigCores) {
    handle = open(manifest, graph, weights, threads, bigCores);
    threshold = modelThreshold(handle);
    String[] names = new String[classCount(handle)];
    for (int id = 0; id < names.length; id++) {
      names[id] = new String(className(handle, id), StandardCharsets.UTF_8);
    }
    classes = Collections.unmodifiableList(Arrays.asList(names));
  }

  public List<String> classes() {
    return classes;
  }

  /** At first, the model's own. */
  public synchronized float threshold() {
    return threshold;
  }

  public synchronized void setThreshold(float threshold) {
    this.threshold = threshold;
  }

  /** The clockwise degrees that make frames upright, and whether to swap left and right after. */
  public synchronized void setOrientation(int rotation, boolean mirror) {
    this.rotation = rotation;
    this.mirror = mirror;
  }

  /** Whether Y is from 16 to 235, as decoded video has. Cameras use 0 to 255. */
  public synchronized void setVideoRange(boolean videoRange) {
    this.videoRange = videoRange;
  }

  /** Here and below, a {@code rowStride} of 0 means that rows have no padding. */
  public int detectRgb(ByteBuffer pixels, int width, int height, int rowStride) {
    return detect(RGB, pixels, null, null, width, height, rowStride, 0, 0);
  }

  public int detectRgba(ByteBuffer pixels, int width, int height, int rowStride) {
    return detect(RGBA, pixels, null, null, width, height, rowStride, 0, 0);
  }

  public int detectNv21(ByteBuffer pixels, int width, int height, int rowStride) {
    return detect(NV21, pixels, null, null, width, height, rowStride, 0, 0);
  }

  public int detectNv12(ByteBuffer pixels, int width, int height, int rowStride) {
    return detect(NV12, pixels, null, null, width, height, rowStride, 0, 0);
  }

  /** Android's YUV_420_888, with the strides that its planes report. */
  public int detectYuv420(ByteBuffer y, ByteBuffer u, ByteBuffer v, int width, int height,
      int yRowStride, int uvRowStride, int uvPixelStride) {
    return detect(YUV, y, u, v, width, height, yRowStride, uvRowStride, uvPixelStride);
  }

  /** Boxes are in the frame's own pixels, as it was before any turn or mirror. */
  public float left(int index) {
    return value(index, LEFT);
  }

  public float top(int index) {
    return value(index, TOP);
  }

  public float right(int index) {
    return value(index, RIGHT);
  }

  public float bottom(int index) {
    return value(index, BOTTOM);
  }

  public float score(int index) {
    return value(index, SCORE);
  }

  public int classId(int index) {
    return (int) value(index, CLASS);
  }

  public String label(int index) {
    return classes.get(classId(index));
  }

  /** Frees the model. It waits for a frame that another thread is running. */
  @Override
  public synchronized void close() {
    free(handle);
    handle = 0;
  }

  private synchronized float value(int index, int field) {
    if (index < 0 || index >= count) {
      throw new IndexOutOfBoundsException("There are " + count + " detections; asked for " + index);
    }
    return found[index * ROW + field];
  }

  private synchronized int detect(int layout, ByteBuffer first, ByteBuffer u, ByteBuffer v,
      int width, int height, int rowStride, int uvRowStride, int uvPixelStride) {
    if (handle == 0) throw new IllegalStateException("The detector has been closed.");
    count = 0;
    try {
      setPlane(0, first);
      setPlane(1, u);
      setPlane(2, v);
      int detections = run(handle, layout, planes, extents, width, height, rowStride, uvRowStride,
          uvPixelStride, rotation, mirror, videoRange, threshold);
      if (detections * ROW > found.length) found = new float[2 * detections * ROW];
      copyResults(handle, found);
      return count = detections;
    } finally {
      Arrays.fill(planes, null);
    }
  }

  // Pinning an array instead would hold up the garbage collector for as long as the network runs.
  private void setPlane(int index, ByteBuffer buffer) {
    int start = buffer == null ? 0 : buffer.position();
    int size = buffer == null ? 0 : buffer.remaining();
    if (buffer != null && !buffer.isDirect()) {
      if (copies[index] == null || copies[index].capacity() < size) {
        copies[index] = ByteBuffer.allocateDirect(size);
      }
      // As Buffers: ByteBuffer's own versions of these two are missing from older Androids.
      ((java.nio.Buffer) copies[index]).clear();
      copies[index].put(buffer);
      ((java.nio.Buffer) buffer).position(start);
      buffer = copies[index];
      start = 0;
    }
    planes[index] = buffer;
    extents[2 * index] = start;
    extents[2 * index + 1] = size;
  }

  private static native long open(
      byte[] manifest, byte[] graph, byte[] weights, int threads, boolean bigCores);

  private static native void free(long handle);

  private static native float modelThreshold(long handle);

  private static native int classCount(long handle);

  private static native byte[] className(long handle, int id);

  private static native int run(long handle, int layout, ByteBuffer[] planes, int[] extents,
      int width, int height, int rowStride, int uvRowStride, int uvPixelStride, int rotation,
      boolean mirror, boolean videoRange, float threshold);

  private static native void copyResults(long handle, float[] rows);
}
