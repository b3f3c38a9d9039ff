paper: {epochs: 811, drops: [649, 730]}
official:
  weights: https://paddledet.bj.bcebos.com/models/ppyolo_r50vd_dcn_2x_coco.pdparams
  backbone: https://paddledet.bj.bcebos.com/models/pretrained/ResNet50_vd_ssld_pretrained.pdparams
  ap: 45.3
