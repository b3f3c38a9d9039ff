"""What a foreign PicoDet's weights do not hold, and its graph or the files beside it may state."""

from functools import partial

from picodet.config import PicoDetConfig
from picodet.priors import BINS
from ppcommon.config_files import changed
from ppcommon.errors import UserError
from ppcommon.progress import log
from ppcommon.weights.beside import Settings
from ppcommon.weights.foreign import Evidence

_IN_GRAPHS = {"hswish": "hswish", "leaky 0.02": "leaky", "leaky 0.01": "leaky-0.01"}
_LATER_LEAKY = "leaky-0.01"  # PaddleDetection's since its release 2.4
_ACTIVATION_KEYS = {
    "backbone.activation": ("ESNet.act", "ShuffleNetV2.act", "LCNet.act"),
    "neck.activation": ("CSPPAN.act", "LCPAN.act"),
}
_FIXED = {"cell_offset": 0.5, "reg_max": BINS - 1}


def fit_to_files(config: PicoDetConfig, evidence: Evidence) -> PicoDetConfig:
    for key, ours in _FIXED.items():
        read = partial(_of_the_head, key)
        if (stated := evidence.beside.stated(key, read)) and stated.value != ours:
            raise UserError(f"{stated.file} has a {key} of {stated.value:g}. Here it is {ours}.")
    if layers := evidence.foreign.layers:
        # An activation that is none of these is refused when the graphs are compared.
        used = [link.activation for link in layers.wiring.values()]
        ours_too = [_IN_GRAPHS[name] for name in used if name in _IN_GRAPHS]
        changes = dict(zip(_ACTIVATION_KEYS, ours_too[:1] + ours_too[-1:], strict=False))
    else:
        changes = _activations_in_files(config, evidence)
    return changed(config, changes, str(evidence.foreign.file))


def _of_the_head(key: str, settings: Settings) -> float | None:
    return settings.get(float, f"PicoHead.{key}", f"PicoHeadV2.{key}")


def _activations_in_files(config: PicoDetConfig, evidence: Evidence) -> dict[str, str]:
    file, changes = evidence.foreign.file, {}
    leaky = "leaky" if evidence.like_official else _LATER_LEAKY
    for key, theirs in _ACTIVATION_KEYS.items():
        read = partial(lambda keys, settings: settings.get(str, *keys), theirs)
        if stated := evidence.beside.stated("activations", read):
            if stated.value not in ("hard_swish", "leaky_relu"):
                raise UserError(f"{stated.file} has {stated.value}, which no model here has.")
            changes[key] = "hswish" if stated.value == "hard_swish" else leaky
    if evidence.own_config:
        return {}
    if config.neck.kind == "csp-pan" and config.head.aligned and not evidence.chosen:
        raise UserError(
            f"{file} has the layers of PaddleDetection's model for NPUs, whose ReLU6 no model here has. "
            "If yours has hswish, give a config for it with --model."
        )
    if config.backbone.activation == "leaky" and not evidence.like_official:
        log.warning(
            "Its leaky slope is taken to be 0.01, as in PaddleDetection 2.4 and later. For the "
            "earlier 0.02, give --model a config with `backbone.activation: leaky`."
        )
        changes.setdefault("backbone.activation", _LATER_LEAKY)
    return changes
