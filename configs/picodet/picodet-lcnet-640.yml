base: picodet-lcnet-416
size: 640
official:
  weights: https://paddledet.bj.bcebos.com/models/picodet_lcnet_1_5x_640_coco.pdparams
  ap: 40.6
