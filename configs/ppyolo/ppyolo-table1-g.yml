# Row G of the PP-YOLO paper's Table 1: adds Matrix NMS.
neck.coord_conv: false
neck.spp: false
official:
  backbone: https://paddledet.bj.bcebos.com/models/pretrained/ResNet50_vd_pretrained.pdparams
  ap: 43.5
