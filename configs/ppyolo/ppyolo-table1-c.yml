# Row C of the PP-YOLO paper's Table 1: adds a larger batch, EMA and DropBlock.
loss.iou: false
head.iou_aware: false
head.grid_sensitive: false
nms.method: greedy
neck.coord_conv: false
neck.spp: false
official:
  backbone: https://paddledet.bj.bcebos.com/models/pretrained/ResNet50_vd_pretrained.pdparams
  ap: 41.4
