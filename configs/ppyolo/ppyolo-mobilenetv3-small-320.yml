base: ppyolo-mobilenetv3-large-320
backbone.kind: mobilenet-v3-small
official:
  weights: https://paddledet.bj.bcebos.com/models/ppyolo_mbv3_small_coco.pdparams
  backbone: https://paddledet.bj.bcebos.com/models/pretrained/MobileNetV3_small_x1_0_ssld_pretrained.pdparams
  ap: 17.2
