base: picodet-v2-l-320
size: 640
loss.atss_until: 0.5  # epoch 100
paper: {rate: 0.06, total_batch: 48, epochs: 200}
official:
  weights: https://paddledet.bj.bcebos.com/models/picodet_l_640_coco_lcnet.pdparams
  ap: 42.6
