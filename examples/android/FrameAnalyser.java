// NOT RUN, and not compiled: this project has no Android SDK. The Detector class itself is tested.
//
//   analysis.setAnalyzer(Executors.newSingleThreadExecutor(), new FrameAnalyser(getAssets()));
//
// Make it off the main thread, since loading runs the model's self-test.

import android.content.res.AssetManager;
import android.util.Log;
import androidx.camera.core.ImageAnalysis;
import androidx.camera.core.ImageProxy;
import java.io.IOException;
import java.io.InputStream;
import ppdetectors.Detector;

public final class FrameAnalyser implements ImageAnalysis.Analyzer, AutoCloseable {
  private final Detector detector;

  public FrameAnalyser(AssetManager assets) throws IOException {
    // For ncnn: model.param.json, model.param and model.bin.
    detector = new Detector(read(assets, "model.nb.json"), read(assets, "model.nb"), null, 4, true);
  }

  @Override
  public void analyze(ImageProxy image) {
    try {
      ImageProxy.PlaneProxy[] planes = image.getPlanes(); // YUV_420_888, CameraX's default
      detector.setOrientation(image.getImageInfo().getRotationDegrees(), false);
      int count = detector.detectYuv420(
          planes[0].getBuffer(), planes[1].getBuffer(), planes[2].getBuffer(),
          image.getWidth(), image.getHeight(),
          planes[0].getRowStride(), planes[1].getRowStride(), planes[1].getPixelStride());
      for (int i = 0; i < count; i++) {
        Log.i("detect", detector.label(i) + " at " + detector.left(i) + ", " + detector.top(i));
      }
    } finally {
      image.close();
    }
  }

  @Override
  public void close() {
    detector.close();
  }

  private static byte[] read(AssetManager assets, String name) throws IOException {
    try (InputStream file = assets.open(name)) {
      return file.readAllBytes(); // needs API level 33
    }
  }
}
