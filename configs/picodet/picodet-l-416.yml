base: picodet-l-320
size: 416
paper: {total_batch: 384}
official:
  weights: https://paddledet.bj.bcebos.com/models/picodet_l_416_coco.pdparams
  ap: 36.6
