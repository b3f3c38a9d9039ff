"""The emulated boards, and the system files from which a runtime learns what it is running on."""

from dataclasses import dataclass
from typing import NamedTuple

_CORES = 4
_ARMV8 = "fp asimd evtstrm crc32 cpuid"
_ARMV8_2 = f"{_ARMV8} atomics fphp asimdhp asimdrdm lrcpc dcpop asimddp"


class Cache(NamedTuple):
    level: int
    type: str
    kilobytes: int
    shared: bool = False


@dataclass(frozen=True)
class Board:
    name: str
    qemu_cpu: str
    cycle_model: str  # llvm-mca's; Neoverse N1 stands in for its sibling, Cortex-A76
    part: int
    features: str
    caches: tuple[Cache, ...]

    @property
    def has_fp16(self) -> bool:
        return "asimdhp" in self.features.split()

    def system_files(self) -> dict[str, str]:
        """By path. Runtimes choose kernels and tile sizes from these, and would see the host's."""
        cpus = "sys/devices/system/cpu"
        files = {f"{cpus}/{name}": f"0-{_CORES - 1}" for name in ("possible", "present", "online")}
        files["proc/cpuinfo"] = "\n".join(self._cpuinfo(core) for core in range(_CORES))
        # A missing level is written as empty, or the host's would show through.
        caches = (*self.caches, Cache(0, "None", 0))[:4]
        for core in range(_CORES):
            own, everyone = f"{1 << core:x}", f"{(1 << _CORES) - 1:x}"
            files[f"{cpus}/cpu{core}/uevent"] = ""
            files[f"{cpus}/cpu{core}/topology/thread_siblings"] = own
            for index, cache in enumerate(caches):
                folder = f"{cpus}/cpu{core}/cache/index{index}"
                files[f"{folder}/level"] = str(cache.level)
                files[f"{folder}/type"] = cache.type
                files[f"{folder}/size"] = f"{cache.kilobytes}K"
                files[f"{folder}/shared_cpu_map"] = everyone if cache.shared else own
        return {path: f"{text}\n" for path, text in files.items()}

    def _cpuinfo(self, core: int) -> str:
        return (
            f"processor\t: {core}\nFeatures\t: {self.features}\nCPU implementer\t: 0x41\n"
            f"CPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: {self.part:#x}\nCPU revision\t: 0\n"
        )


def _armv8_2(name: str, part: int, level_2: int, level_3: int) -> Board:
    caches = (
        Cache(1, "Data", 64),
        Cache(1, "Instruction", 64),
        Cache(2, "Unified", level_2),
        Cache(3, "Unified", level_3, shared=True),
    )
    return Board(name, "cortex-a76", "neoverse-n1", part, _ARMV8_2, caches)


_PI4_CACHES = Cache(1, "Data", 32), Cache(1, "Instruction", 48), Cache(2, "Unified", 1024, True)
BOARDS = {
    "pi4": Board("pi4", "cortex-a72", "cortex-a72", 0xD08, _ARMV8, _PI4_CACHES),
    "pi5": _armv8_2("pi5", 0xD0B, 512, 2048),
    "sd865": _armv8_2("sd865", 0xD0D, 256, 4096),  # its four big cores
}
DEFAULT_BOARDS = {"fp32": ("pi4",), "fp16": ("pi5", "sd865"), "int8": ("pi4", "pi5", "sd865")}
PRICED_BOARDS = {"fp32": "pi4", "fp16": "sd865"}
