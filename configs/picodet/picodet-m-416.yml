base: picodet-m-320
size: 416
paper: {total_batch: 640}
official:
  weights: https://paddledet.bj.bcebos.com/models/picodet_m_416_coco.pdparams
  ap: 34.8
