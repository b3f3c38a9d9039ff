backbone:
  scale: 1.0
  ratios: [0.875, 0.5, 1, 0.625, 0.5, 0.75, 0.625, 0.625, 0.5, 0.625, 1, 0.625, 0.75]
neck: {width: 128}
head: {depth: 4}
official:
  weights: https://paddledet.bj.bcebos.com/models/picodet_m_320_coco.pdparams
  backbone: https://paddledet.bj.bcebos.com/models/pretrained/ESNet_x1_0_pretrained.pdparams
  ap: 30.9
