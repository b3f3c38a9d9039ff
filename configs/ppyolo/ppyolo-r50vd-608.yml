# For runtimes without deformable convolution. Only its backbone has official weights.
backbone.deformable: false
official:
  backbone: https://paddledet.bj.bcebos.com/models/pretrained/ResNet50_vd_ssld_pretrained.pdparams
