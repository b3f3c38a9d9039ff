backbone: {kind: darknet53, deformable: false}
neck: {coord_conv: false, spp: false, drop_block: false}
head: {iou_aware: false, grid_sensitive: false}
loss.iou: false
nms.method: greedy
paper:
  rate: 0.001
  total_batch: 64
  epochs: 270
  drops: [216, 243]
  clip_norm: null
  ema: false
  augment.mixup_until: 0.925  # epoch 250
official:
  weights: https://paddledet.bj.bcebos.com/models/yolov3_darknet53_270e_coco.pdparams
  backbone: https://paddledet.bj.bcebos.com/models/pretrained/DarkNet53_pretrained.pdparams
  ap: 39.1
