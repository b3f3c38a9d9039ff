"""Real exports through the whole library. Their networks run on the runtimes' Python packages."""

import subprocess

import cv2
import pytest

import picodet
from ppcommon.runtime.exports import open_export
from ppcommon.runtime.geometry import Turn
from scripts.mobile_tools import building
from scripts.mobile_tools.device import Device, Model, network_of
from scripts.mobile_tools.frames import LAYOUTS, frame_of
from tests.mobile.models import TOOLCHAIN, assert_alike, in_python, stored_picture


@pytest.mark.parametrize("options", [{}, {"decode": "library"}], ids=str)
def test_an_ncnn_export_finds_what_python_does(device, export, options):
    path = export("ncnn", **options)
    pipeline = picodet.load(path, threads=1).pipeline
    device.open(Model.read(path), network_of(path))
    upright = cv2.resize(stored_picture(), (200, 150))
    for index, layout in enumerate(LAYOUTS):
        turn = {"rotation": 90 * (index % 4), "mirror": index > 3}
        lying = Turn(index % 4, index > 3).inverse().pixels(upright)
        frame = frame_of(lying, layout, padding=index)
        expected = in_python(pipeline, frame.shows, 0.3, **turn)
        assert_alike(device.detect(frame, 0.3, **turn), expected, 0.3)


def test_a_lite_export_with_nms_inside_finds_what_python_does(piped, launcher, export):
    path = export("lite", precision="fp16", nms=True, batch=2)
    session = open_export(path, threads=1).session

    def first_pictures_rows(pixels):
        rows, counts = session(pixels.astype("uint8")[None].repeat(2, axis=0))
        return [rows[: counts[0]]]

    with Device([*launcher, piped / "driver"], PRETEND_LITE="armv8+fp16") as lite:
        lite.open(Model.read(path), first_pictures_rows)
        found = lite.detect(frame_of(stored_picture()), 0.3)
    assert_alike(found, in_python(picodet.load(path).pipeline, stored_picture(), 0.3), 0.3)
    assert found.allocations == 0


def test_the_installed_library_is_found_and_reads_files(piped, launcher, tmp_path):
    building.run("cmake", "--install", piped, "--prefix", tmp_path / "prefix")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(app CXX)\nfind_package(ppdetectors REQUIRED)\n"
        "add_executable(app app.cpp)\ntarget_link_libraries(app ppdetectors::ppdetectors)\n"
    )
    (tmp_path / "app.cpp").write_text(
        "#include <ppdetectors/detector.h>\n"
        'int main() try { ppdetectors::Detector::open("none.nb"); }\n'
        "catch (const ppdetectors::Error& error) { return std::puts(error.what()), 3; }\n"
    )
    options = *TOOLCHAIN, f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'}"
    app = building.build(tmp_path / "build", *options, source=tmp_path) / "app"
    done = subprocess.run([*launcher, app], capture_output=True, text=True, check=False)
    assert done.returncode == 3 and "none.nb cannot be read: No such file" in done.stdout


def test_the_example_names_the_file_that_is_missing(piped, launcher, export, tmp_path):
    for name in ("model.param", "model.param.json"):
        (tmp_path / name).write_bytes(export("ncnn").with_name(name).read_bytes())
    command = [*launcher, piped / "example/detect", tmp_path / "model.param"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and "model.bin cannot be read" in done.stderr
