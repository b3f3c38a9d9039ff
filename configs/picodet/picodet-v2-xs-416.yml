base: picodet-v2-xs-320
size: 416
paper: {rate: 0.28, total_batch: 224, epochs: 300}
official:
  weights: https://paddledet.bj.bcebos.com/models/picodet_xs_416_coco_lcnet.pdparams
  ap: 26.2
