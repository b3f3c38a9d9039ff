"""NMS inside an ONNX graph. Both kinds give rows of picture, class, score, x1, y1, x2, y2."""

from onnx import TensorProto

from ppcommon.config import Nms
from ppcommon.export.formats.onnx_writer import OnnxWriter
from ppcommon.graph.graph import Graph

# Matrix NMS needs a matrix of fixed size. Decay never raises a score, so the result is exact
# unless a candidate below this many would have made the final list.
MATRIX_CANDIDATES = 1500
_PER_DETECTION = 4  # a crowd needs several candidates for each object


def append_nms(add: OnnxWriter, boxes: str, scores: str, graph: Graph) -> str:
    assert graph.nms is not None
    priors, classes = graph.outputs["scores"].shape
    if graph.nms.method == "greedy":
        kept = _greedy(add, boxes, scores, graph.nms)
        count = min(graph.nms.max_detections, priors * classes)
        best, flat = add.several(2, "TopK", add("Flatten", kept), [count])
    else:
        count = min(
            max(MATRIX_CANDIDATES, _PER_DETECTION * graph.nms.max_detections), priors * classes
        )
        top, flat = add.several(2, "TopK", add("Flatten", scores), [count])
        decayed = _matrix(
            add,
            _boxes_at(add, boxes, flat, classes),
            top,
            add("Mod", flat, classes),
            graph.nms,
            count,
        )
        best, order = add.several(2, "TopK", decayed, [min(graph.nms.max_detections, count)])
        flat = add("GatherElements", flat, order, axis=1)
    label = add("Cast", add("Mod", flat, classes), to=TensorProto.FLOAT)
    columns = [add("Unsqueeze", column, [2]) for column in (label, best)]
    table = add("Concat", *columns, _boxes_at(add, boxes, flat, classes), axis=2)
    places = add("Transpose", add("NonZero", add("Greater", best, graph.nms.score)))
    picture = add("Cast", add("Slice", places, [0], [1], [1]), to=TensorProto.FLOAT)
    return add("Concat", picture, add("GatherND", table, places), axis=1)


def _boxes_at(add: OnnxWriter, boxes: str, flat: str, classes: int) -> str:
    return add("GatherND", boxes, add("Unsqueeze", add("Div", flat, classes), [2]), batch_dims=1)


def _greedy(add: OnnxWriter, boxes: str, scores: str, nms: Nms) -> str:
    """The scores, with the suppressed ones at zero."""
    by_class = add("Transpose", scores, perm=[0, 2, 1])
    chosen = add(
        "NonMaxSuppression",
        boxes,
        by_class,
        [nms.max_detections],
        [float(nms.iou)],
        [float(nms.score)],
    )
    places = add("Gather", chosen, [0, 2, 1], axis=1)
    return add("ScatterND", add("Mul", scores, 0.0), places, add("GatherND", scores, places))


def _matrix(add: OnnxWriter, boxes: str, scores: str, labels: str, nms: Nms, count: int) -> str:
    def pairs(kind: str, values: str) -> str:
        return add(kind, add("Unsqueeze", values, [2]), add("Unsqueeze", values, [1]))

    x1, y1, x2, y2 = (add("Gather", boxes, side, axis=2) for side in range(4))
    width, height = (
        add("Sub", pairs("Min", far), pairs("Max", near)) for near, far in ((x1, x2), (y1, y2))
    )
    common = add("Mul", add("Add", width, 1.0), add("Add", height, 1.0))
    area = add(
        "Mul", *(add("Add", add("Sub", far, near), 1.0) for near, far in ((x1, x2), (y1, y2)))
    )
    rank = add("Unsqueeze", add("Range", 0, count, 1), [0])
    rivals = add("And", pairs("Less", rank), pairs("Equal", labels))
    touching = add("GreaterOrEqual", add("Min", width, height), 0.0)
    iou = add(
        "Where",
        add("And", rivals, touching),
        add("Div", common, add("Sub", pairs("Add", area), common)),
        0.0,
    )
    # A maximum over an axis, in a form that is the same in every opset.
    worst = add("Transpose", add.several(2, "TopK", iou, [1], axis=1)[0], perm=[0, 2, 1])
    if nms.method == "matrix-gaussian":
        decay = add(
            "Exp",
            add(
                "Mul", add("Sub", add("Mul", worst, worst), add("Mul", iou, iou)), float(nms.sigma)
            ),
        )
    else:
        decay = add(
            "Where",
            add("Less", worst, 1.0),
            add("Div", add("Sub", 1.0, iou), add("Sub", 1.0, worst)),
            1.0,
        )
    least = add.several(2, "TopK", decay, [1], axis=1, largest=0)[0]
    return add("Mul", scores, add("Squeeze", least, [1]))
