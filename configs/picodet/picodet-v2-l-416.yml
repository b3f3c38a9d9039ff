base: picodet-v2-l-320
size: 416
official:
  weights: https://paddledet.bj.bcebos.com/models/picodet_l_416_coco_lcnet.pdparams
  ap: 39.4
