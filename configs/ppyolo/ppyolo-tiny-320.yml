size: 320
backbone: {kind: mobilenet-v3, deformable: false}
neck: {kind: depthwise, coord_conv: false}
head:
  anchors: [[10, 15], [24, 36], [72, 42], [35, 87], [102, 96], [60, 170], [220, 125], [128, 222], [264, 266]]
  iou_aware: false
loss.ignore_above: 0.5
nms: {method: greedy, score: 0.005}
finetune: {rate: 0.002, pictures: 9000}
paper:
  rate: 0.005
  total_batch: 256
  epochs: 650
  drops: [430, 540, 610]
  clip_norm: null
  augment:
    mixup_until: 0.769  # epoch 500
    size_range: [-128, 192]  # 192 to 512
official:
  weights: https://paddledet.bj.bcebos.com/models/ppyolo_tiny_650e_coco.pdparams
  backbone: https://paddledet.bj.bcebos.com/models/pretrained/MobileNetV3_large_x0_5_pretrained.pdparams
  ap: 20.6
  one_pixel_short: true
