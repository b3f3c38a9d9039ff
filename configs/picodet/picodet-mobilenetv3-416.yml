size: 416
backbone: {kind: mobilenet-v3, scale: 1.0}
neck.width: 128
head.depth: 4
paper: {rate: 0.3, total_batch: 448, epochs: 180}
official:
  weights: https://paddledet.bj.bcebos.com/models/picodet_mobilenetv3_large_1x_416_coco.pdparams
  backbone: https://paddledet.bj.bcebos.com/models/pretrained/MobileNetV3_large_x1_0_ssld_pretrained.pdparams
  ap: 35.6
