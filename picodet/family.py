"""PicoDet, as the shared code sees it."""

from picodet.config import PicoDetConfig
from picodet.upstream import our_name
from ppcommon.family import Family

FAMILY = Family("picodet", "picodet-s-320", PicoDetConfig, our_name)
