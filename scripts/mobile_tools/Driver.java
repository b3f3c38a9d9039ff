import java.io.DataInputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Scanner;
import ppdetectors.Detector;

/** driver.cpp, through the Java class. It counts the bytes that a call takes from Java's heap. */
public final class Driver {
  private static final DataInputStream in = new DataInputStream(System.in);
  private static final PrintStream out = new PrintStream(System.out, false, StandardCharsets.UTF_8);
  private static final com.sun.management.ThreadMXBean memory =
      (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
  private static final int OFFSET = 5; // pixels need not start their buffer

  private static Detector detector;
  private static float modelThreshold;
  private static boolean direct;

  @SuppressWarnings("deprecation") // readLine: the lines are ASCII, and bytes follow them
  public static void main(String[] arguments) throws IOException {
    direct = arguments[0].equals("direct");
    for (String line; (line = in.readLine()) != null; out.flush()) {
      Scanner words = new Scanner(line);
      byte[][] buffers = new byte[3][];
      for (int i = 0; i < 3; i++) buffers[i] = in.readNBytes(words.nextInt());
      try {
        switch (words.next()) {
          case "open" -> open(words, buffers);
          case "close" -> close();
          default -> detect(words, buffers);
        }
      } catch (IllegalArgumentException | IllegalStateException error) {
        out.print("error " + error.getMessage().length() + "\n" + error.getMessage());
      }
    }
  }

  private static void open(Scanner words, byte[][] files) {
    if (detector != null) detector.close();
    byte[] weights = files[2].length == 0 ? null : files[2];
    detector = new Detector(files[0], files[1], weights, words.nextInt(), words.nextInt() == 1);
    modelThreshold = detector.threshold();
    out.println("ok 0 0");
  }

  private static void close() {
    detector.close();
    out.println("ok 0 0");
  }

  private static ByteBuffer buffer(byte[] bytes) {
    int size = OFFSET + bytes.length + OFFSET;
    ByteBuffer buffer = direct ? ByteBuffer.allocateDirect(size) : ByteBuffer.allocate(size);
    return buffer.put(OFFSET, bytes).position(OFFSET).limit(size - OFFSET);
  }

  private static void detect(Scanner words, byte[][] planes) {
    String layout = words.next();
    int width = words.nextInt(), height = words.nextInt(), stride = words.nextInt();
    int uvStride = words.nextInt(), uvStep = words.nextInt();
    detector.setOrientation(words.nextInt(), words.nextInt() == 1);
    detector.setVideoRange(words.nextInt() == 1);
    String threshold = words.next();
    detector.setThreshold(threshold.equals("None") ? modelThreshold : Float.parseFloat(threshold));
    ByteBuffer first = buffer(planes[0]), u = buffer(planes[1]), v = buffer(planes[2]);

    long before = memory.getCurrentThreadAllocatedBytes();
    int count = switch (layout) {
      case "rgb" -> detector.detectRgb(first, width, height, stride);
      case "rgba" -> detector.detectRgba(first, width, height, stride);
      case "nv21" -> detector.detectNv21(first, width, height, stride);
      case "nv12" -> detector.detectNv12(first, width, height, stride);
      default -> detector.detectYuv420(first, u, v, width, height, stride, uvStride, uvStep);
    };
    long taken = memory.getCurrentThreadAllocatedBytes() - before;
    if (first.position() != OFFSET) throw new AssertionError("The buffer's position moved.");
    out.println("ok " + taken + " " + count);
    for (int i = 0; i < count; i++) {
      out.println(detector.left(i) + " " + detector.top(i) + " " + detector.right(i) + " "
          + detector.bottom(i) + " " + detector.score(i) + " " + detector.classId(i) + " "
          + detector.label(i));
    }
  }
}
