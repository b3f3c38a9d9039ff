size: 512
backbone: {kind: resnet18-vd, deformable: false}
neck: {kind: short, coord_conv: false, spp: false}
head:
  anchors: [[10, 14], [23, 27], [37, 58], [81, 82], [135, 169], [344, 319]]
  iou_aware: false
paper:
  rate: 0.004
  total_batch: 128
  devices: 4
  epochs: 270
  drops: [162, 216]
  augment.size_range: [-192, 96]  # 320 to 608
official:
  weights: https://paddledet.bj.bcebos.com/models/ppyolo_r18vd_coco.pdparams
  backbone: https://paddledet.bj.bcebos.com/models/pretrained/ResNet18_vd_pretrained.pdparams
  ap: 29.2
  one_pixel_short: true
