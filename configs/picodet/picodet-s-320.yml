# PicoDet-S. The network and recipes are the defaults in picodet/config.py.
official:
  weights: https://paddledet.bj.bcebos.com/models/picodet_s_320_coco.pdparams
  backbone: https://paddledet.bj.bcebos.com/models/pretrained/ESNet_x0_75_pretrained.pdparams
  ap: 27.1
