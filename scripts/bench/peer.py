"""PaddleDetection's side of each measurement. It runs in the peer's environment."""

import time
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import paddle
from harness import Result, differentiate, milliseconds, serve
from ppdet import modeling
from ppdet.data import reader, source, transform
from ppdet.modeling import assigners, layers
from ppdet.modeling.losses.gfocal_loss import DistributionFocalLoss
from ppdet.modeling.losses.iou_aware_loss import IouAwareLoss
from ppdet.modeling.losses.iou_loss import GIoULoss, IouLoss
from ppdet.modeling.losses.varifocal_loss import VarifocalLoss
from ppdet.modeling.losses.yolo_loss import YOLOv3Loss

ANCHORS = [
    [10, 13],
    [16, 30],
    [33, 23],
    [30, 61],
    [62, 45],
    [59, 119],
    [116, 90],
    [156, 198],
    [373, 326],
]
MASKS = [[6, 7, 8], [3, 4, 5], [0, 1, 2]]
PICODETS = {
    "s": (0.75, [0.875, 0.5, 0.5, 0.5, 0.625, 0.5, 0.625, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5], 96, 2),
    "l": (
        1.25,
        [0.875, 0.5, 1, 0.625, 0.5, 0.75, 0.625, 0.625, 0.5, 0.625, 1, 0.625, 0.75],
        160,
        4,
    ),
}


def size_of(model: str) -> int:
    return int(model.rpartition("-")[2])


def build(model: str) -> Any:
    if model.startswith("picodet"):
        scale, ratios, width, depth = PICODETS[model.split("-")[1]]
        backbone = modeling.ESNet(scale, channel_ratio=ratios)
        head = modeling.PicoHead(
            modeling.PicoFeat(width, width, 4, depth, share_cls_reg=True),
            fpn_stride=[8, 16, 32, 64],
            loss_class=VarifocalLoss(use_sigmoid=True, iou_weighted=True),
            loss_dfl=DistributionFocalLoss(loss_weight=0.25),
            loss_bbox=GIoULoss(loss_weight=2.0),
            assigner=assigners.SimOTAAssigner(iou_weight=6),
            reg_max=7,
            feat_in_chan=width,
            nms=layers.MultiClassNMS(0.025, 1000, 100, 0.6),
            cell_offset=0.5,
        )
        neck = modeling.CSPPAN(
            [shape.channels for shape in backbone.out_shape], width, num_features=4
        )
        return modeling.PicoDet(backbone, neck, head)
    loss = YOLOv3Loss(scale_x_y=1.05, iou_loss=IouLoss(), iou_aware_loss=IouAwareLoss())
    return modeling.YOLOv3(
        modeling.ResNet(
            50,
            variant="d",
            freeze_norm=False,
            freeze_at=-1,
            return_idx=[1, 2, 3],
            dcn_v2_stages=[3],
        ),
        modeling.PPYOLOFPN(coord_conv=True, drop_block=True, spp=True),
        modeling.YOLOv3Head(loss=loss, iou_aware=True),
        modeling.BBoxPostProcess(
            decode=layers.YOLOBox(conf_thresh=0.01, scale_x_y=1.05),
            nms=layers.MatrixNMS(0.01, 0.01, background_label=-1),
        ),
    )


def batches(model: str, coco: str, batch: int, sizes: list[int]) -> Any:
    """Its training reader, with the transforms of its released configs."""
    data = source.COCODataSet(
        coco,
        "val2017",
        "annotations/instances_val2017.json",
        ["image", "gt_bbox", "gt_class", "is_crowd"],
    )
    resize = {
        "BatchRandomResize": {"target_size": sizes, "keep_ratio": False, "random_interp": True}
    }
    if model.startswith("picodet"):
        each, whole = (
            ["Decode", "RandomCrop", "RandomFlip", "RandomDistort"],
            [resize, "NormalizeImage", "Permute"],
        )
        extra: dict[str, Any] = {"collate_batch": False}
    else:
        each = ["Decode", "Mixup", "RandomDistort", "RandomExpand", "RandomCrop", "RandomFlip"]
        targets = {
            "Gt2YoloTarget": {
                "anchors": ANCHORS,
                "anchor_masks": MASKS,
                "downsample_ratios": [32, 16, 8],
            }
        }
        whole = [
            resize,
            "NormalizeBox",
            {"PadBox": {"num_max_boxes": 50}},
            "BboxXYXY2XYWH",
            "NormalizeImage",
            "Permute",
            targets,
        ]
        extra = {"mixup_epoch": 25000}
    steps = (
        [step if isinstance(step, dict) else {step: {}} for step in group]
        for group in (each, whole)
    )
    return iter(reader.TrainReader(*steps, batch_size=batch, **extra)(data, 0))


def train_on(model: str) -> Any:
    network = build(model)
    optimiser = paddle.optimizer.Momentum(1e-5, 0.9, network.parameters(), weight_decay=4e-5)

    def learn(data: Any) -> None:
        network(data)["loss"].backward()
        optimiser.step()
        optimiser.clear_grad()

    return learn


def step(threads: int, model: str, coco: str, batch: int, steps: int) -> Result:
    """The bare step: batches are loaded beforehand, and there is no moving average."""
    learn = train_on(model)
    first, *rest = islice(batches(model, coco, batch, [size_of(model)]), steps + 1)
    learn(first)
    began = time.perf_counter()
    for data in rest:
        learn(data)
    return {"rate": batch * steps / (time.perf_counter() - began)}


def memory(threads: int, model: str, coco: str, batch: int, size: int) -> Result:
    learn = train_on(model)
    for data in islice(batches(model, coco, batch, [size]), 3):
        learn(data)
    return {}


def loss(threads: int, model: str, coco: str, batch: int, weights: str) -> Result:
    network = build(model)
    network.set_state_dict(dict(np.load(weights)))
    total = 0.0
    for data in islice(batches(model, coco, batch, [size_of(model)]), 4):
        with paddle.no_grad():
            outputs = network.head(network.neck(network.backbone(data)))
        raw = [[paddle.to_tensor(level, stop_gradient=False) for level in kind] for kind in outputs]
        total += milliseconds(partial(differentiate, network.head.get_loss, raw, data), 0.5)
    return {"rate": 4000 * batch / total}


def loader(threads: int, model: str, coco: str, sizes: list[int], steps: int) -> Result:
    cv2.setNumThreads(1)
    stream = batches(model, coco, 8, sizes)
    began = time.perf_counter()
    count = sum(1 for _ in islice(stream, steps))
    return {"rate": 8 * count / (time.perf_counter() - began)}


def export(threads: int, model: str, weights: str, out: str, nms: bool) -> Result:
    network, size = build(model), size_of(model)
    network.set_state_dict(dict(np.load(weights)))
    network.eval()
    if not nms and model.startswith("picodet"):
        network.export_post_process = False  # as in its official ONNX and ncnn files
    elif model.startswith("ppyolo"):
        decode, suppress = network.post_process.decode, network.post_process.nms

        # The same steps as its own, which expects three results where Matrix NMS gives two.
        def finish(*outputs: Any) -> tuple[Any, Any, None]:
            rows, counts = suppress(*decode(*outputs), 80)[:2]
            return rows, counts, None

        network.post_process = finish
    shapes = {"image": [1, 3, size, size], "im_shape": [1, 2], "scale_factor": [1, 2]}
    if model.startswith("picodet"):
        shapes = {name: shapes[name] for name in (("image", "scale_factor") if nms else ("image",))}
    inputs = [{name: paddle.static.InputSpec(shape, name=name) for name, shape in shapes.items()}]
    paddle.jit.save(paddle.jit.to_static(network, inputs, full_graph=True), out, inputs)
    return {}


def preprocessor(size: int) -> Any:
    steps = [
        transform.Resize([size, size], False, cv2.INTER_CUBIC),
        transform.NormalizeImage(),
        transform.Permute(),
    ]

    def preprocess(picture: Any) -> dict[str, Any]:
        sample = {"image": cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)}
        for each in steps:
            sample = each(sample)
        return {
            name: np.ascontiguousarray(value, np.float32)[None] for name, value in sample.items()
        }

    return preprocess


def pipeline(threads: int, model: str, exported: str, picture: str, folder: str = "") -> Result:
    """Its transforms, then its export on Paddle Inference with oneDNN."""
    cv2.setNumThreads(threads)
    config = paddle.inference.Config(f"{exported}.pdmodel", f"{exported}.pdiparams")
    config.disable_glog_info()
    config.enable_mkldnn()
    config.set_cpu_math_library_num_threads(threads)
    predictor, preprocess = paddle.inference.create_predictor(config), preprocessor(size_of(model))

    def detect(decoded: Any) -> Any:
        inputs = preprocess(decoded)
        for name in predictor.get_input_names():
            predictor.get_input_handle(name).copy_from_cpu(inputs[name])
        predictor.run()
        return predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()

    if folder:
        files = sorted(Path(folder).iterdir())
        return {
            "ms": milliseconds(lambda: [detect(cv2.imread(str(file))) for file in files])
            / len(files)
        }
    decoded = cv2.imread(picture)
    return {"ms": milliseconds(lambda: detect(decoded), warm_up=2)}


def around_network(threads: int, model: str, weights: str, picture: str) -> Result:
    """What its pipeline does besides the network, for pairing with another runtime."""
    cv2.setNumThreads(threads)
    network, size = build(model), size_of(model)
    network.set_state_dict(dict(np.load(weights)))
    network.eval()
    decoded, preprocess = cv2.imread(picture), preprocessor(size)
    inputs = {name: paddle.to_tensor(value) for name, value in preprocess(decoded).items()}
    head = network.head
    with paddle.no_grad():
        features = network.neck(network.backbone(inputs))
        scores, bins = (paddle.concat(levels, axis=1) for levels in head(features, False))
        points, strides = head._generate_anchors(features)

        def decode() -> Any:
            distances = head.distribution_project(bins).reshape([1, -1, 4])
            boxes = modeling.bbox_utils.batch_distance2bbox(points, distances) * strides
            return head.post_process((scores.transpose([0, 2, 1]), boxes), inputs["scale_factor"])[
                0
            ].numpy()

        return {
            "preprocess": milliseconds(lambda: preprocess(decoded), 1),
            "decode": milliseconds(decode, 1),
        }


if __name__ == "__main__":
    serve(globals())
