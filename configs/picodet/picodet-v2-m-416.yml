base: picodet-v2-m-320
size: 416
loss.atss_until: 0.4  # epoch 100
paper: {rate: 0.24, total_batch: 192, epochs: 250}
official:
  weights: https://paddledet.bj.bcebos.com/models/picodet_m_416_coco_lcnet.pdparams
  ap: 37.5
