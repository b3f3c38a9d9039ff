base: picodet-l-320
size: 640
paper: {total_batch: 256}
official:
  weights: https://paddledet.bj.bcebos.com/models/picodet_l_640_coco.pdparams
  ap: 40.9
