"""Building the library with its example and the driver, for this machine or an emulated board."""

import subprocess
from pathlib import Path

HERE = Path(__file__).parent
LIBRARY = HERE.parents[1] / "mobile"
PIPED = f"-DPPDETECTORS_BACKEND={HERE / 'piped.cpp'}"
AARCH64 = (
    "-DCMAKE_SYSTEM_NAME=Linux",
    "-DCMAKE_SYSTEM_PROCESSOR=aarch64",
    "-DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++",
)


def run(*command: object) -> None:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout[-4000:]}{done.stderr[-4000:]}")


def build(folder: Path, *options: str, source: Path = HERE, target: str = "all") -> Path:
    run("cmake", "-S", source, "-B", folder, *options)
    run("cmake", "--build", folder, "--target", target)
    return folder


def java_command(folder: Path) -> list[str]:
    """Compiles Driver.java into a folder that was built with PPDETECTORS_JAVA."""
    # Android's tools take Java 8, and the class must keep to it.
    run("javac", "--release", 8, "-d", folder, LIBRARY / "java/ppdetectors/Detector.java")
    run("javac", "-cp", folder, "-d", folder, HERE / "Driver.java")
    native = f"-Djava.library.path={folder / 'example/mobile'}"
    return [
        "java",
        "-Xcheck:jni",
        "-XX:+DisplayVMOutputToStderr",
        native,
        f"--class-path={folder}",
        "Driver",
    ]
