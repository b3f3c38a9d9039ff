# Row H of the PP-YOLO paper's Table 1: adds CoordConv.
neck.spp: false
official:
  backbone: https://paddledet.bj.bcebos.com/models/pretrained/ResNet50_vd_pretrained.pdparams
  ap: 44.0
