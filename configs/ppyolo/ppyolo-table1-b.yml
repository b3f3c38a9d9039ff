# Row B of the PP-YOLO paper's Table 1: ResNet50-vd-dcn.
base: yolov3-darknet53-608
backbone: {kind: resnet50-vd, deformable: true}
official:
  weights: ''
  backbone: https://paddledet.bj.bcebos.com/models/pretrained/ResNet50_vd_pretrained.pdparams
  ap: 39.1
