"""A camera on the loopback address."""

import base64
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import cv2

PASSWORD, TOKEN = "hunter@2/x", "t0ken"


class Camera(BaseHTTPRequestHandler):
    """`/live` is MJPEG: a function of the visit's number gives its frames. Other paths are files."""

    def do_GET(self):
        expected = base64.b64encode(f"me:{PASSWORD}".encode()).decode()
        path = self.path.partition("?")[0]
        with suppress(ConnectionError):
            if self.headers["Authorization"] != f"Basic {expected}":
                self.begin(401, {"WWW-Authenticate": 'Basic realm="camera"', "Content-Length": 0})
            elif path == "/live":
                self.play()
            elif path in self.server.files:
                content, headers = self.server.files[path]
                self.begin(302 if "Location" in headers else 200, headers)
                self.wfile.write(content)
            else:
                self.send_error(404, f"No {self.path}")

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def play(self):
        frames = []
        if "Lavf" in self.headers["User-Agent"]:  # a reader, and not a look at the headers
            self.server.visits += 1
            if (frames := self.server.live(self.server.visits)) is None:
                return self.send_error(503)
        self.begin(200, {"Content-Type": "multipart/x-mixed-replace; boundary=frame"})
        for frame in frames:
            if self.server.closing.wait(0.02):
                break
            if frame is not None:  # else it stalls
                jpeg = cv2.imencode(".jpg", frame)[1].tobytes()
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                self.wfile.write(head.encode() + jpeg + b"\r\n")

    def log_message(self, *_):
        pass


@contextmanager
def camera(live=None, files=None):
    """Gives a function from a path to its URL, with a password and a token."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Camera)
    server.live, server.files, server.visits = live, files or {}, 0
    server.closing = threading.Event()
    threading.Thread(target=server.serve_forever, args=(0.02,)).start()
    try:
        yield (
            lambda path, password=PASSWORD: (
                f"http://me:{quote(password, '@')}@127.0.0.1:{server.server_port}{path}?token={TOKEN}"
            )
        )
    finally:
        server.closing.set()
        server.shutdown()
        server.server_close()
