# Row F of the PP-YOLO paper's Table 1: adds Grid Sensitive.
nms.method: greedy
neck.coord_conv: false
neck.spp: false
official:
  backbone: https://paddledet.bj.bcebos.com/models/pretrained/ResNet50_vd_pretrained.pdparams
  ap: 42.8
