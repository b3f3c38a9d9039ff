base: picodet-v2-s-320
size: 416
paper: {rate: 0.24, total_batch: 192, epochs: 300}
official:
  weights: https://paddledet.bj.bcebos.com/models/picodet_s_416_coco_lcnet.pdparams
  ap: 32.5
