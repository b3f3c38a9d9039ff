size: 416
backbone: {kind: shufflenet-v2, scale: 1.0, activation: leaky}
paper.total_batch: 640
official:
  weights: https://paddledet.bj.bcebos.com/models/picodet_shufflenetv2_1x_416_coco.pdparams
  backbone: https://paddledet.bj.bcebos.com/models/pretrained/ShuffleNetV2_x1_0_pretrained.pdparams
  ap: 30.0
