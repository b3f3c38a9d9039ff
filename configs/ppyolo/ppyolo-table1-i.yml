# Row I of the PP-YOLO paper's Table 1: adds SPP.
official:
  backbone: https://paddledet.bj.bcebos.com/models/pretrained/ResNet50_vd_pretrained.pdparams
  ap: 44.3
