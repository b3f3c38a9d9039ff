size: 416
backbone: {kind: lcnet, scale: 1.5}
neck.width: 128
head.depth: 4
paper.total_batch: 640
official:
  weights: https://paddledet.bj.bcebos.com/models/picodet_lcnet_1_5x_416_coco.pdparams
  backbone: https://paddledet.bj.bcebos.com/models/pretrained/LCNet_x1_5_pretrained.pdparams
  ap: 36.3
