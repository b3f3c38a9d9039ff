base: picodet-lcnet-416
size: 640
neck.width: 160
paper: {rate: 0.2, total_batch: 192}
official:
  weights: https://paddledet.bj.bcebos.com/models/picodet_lcnet_1_5x_640_coco.pdparams
  ap: 40.6
