"""PicoDet, as the shared code sees it."""

from picodet.config import PicoDetConfig
from ppcommon.family import Family

FAMILY = Family("picodet", "picodet-s-320", PicoDetConfig)
