size: 320
backbone: {kind: mobilenet-v3, scale: 1.0, deformable: false}
neck.kind: short
head:
  anchors: [[11, 18], [34, 47], [51, 126], [115, 71], [120, 195], [254, 235]]
  iou_aware: false
loss.ignore_above: 0.5
nms: {method: greedy, score: 0.005}
finetune: {rate: 0.002, pictures: 9000}
paper:
  rate: 0.005
  total_batch: 128
  devices: 4
  epochs: 270
  drops: [162, 216]
  augment:
    mixup_until: 0.741  # epoch 200
    size_range: [-96, 192]  # 224 to 512
official:
  weights: https://paddledet.bj.bcebos.com/models/ppyolo_mbv3_large_coco.pdparams
  backbone: https://paddledet.bj.bcebos.com/models/pretrained/MobileNetV3_large_x1_0_ssld_pretrained.pdparams
  ap: 23.2
  one_pixel_short: true
