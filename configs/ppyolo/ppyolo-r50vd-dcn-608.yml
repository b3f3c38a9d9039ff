# The paper's model. Its network and 1x recipe are the defaults in ppyolo/config.py.
official:
  weights: https://paddledet.bj.bcebos.com/models/ppyolo_r50vd_dcn_1x_coco.pdparams
  backbone: https://paddledet.bj.bcebos.com/models/pretrained/ResNet50_vd_ssld_pretrained.pdparams
  ap: 44.8
  one_pixel_short: true
