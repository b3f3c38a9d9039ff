base: picodet-s-320
size: 416
paper: {total_batch: 640}
official:
  weights: https://paddledet.bj.bcebos.com/models/picodet_s_416_coco.pdparams
  ap: 30.7
