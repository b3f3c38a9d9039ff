backbone:
  scale: 1.25
  ratios: [0.875, 0.5, 1, 0.625, 0.5, 0.75, 0.625, 0.625, 0.5, 0.625, 1, 0.625, 0.75]
neck: {width: 160}
head: {depth: 4}
paper: {rate: 0.3, total_batch: 448, epochs: 250}
official:
  weights: https://paddledet.bj.bcebos.com/models/picodet_l_320_coco.pdparams
  backbone: https://paddledet.bj.bcebos.com/models/pretrained/ESNet_x1_25_pretrained.pdparams
  ap: 32.9
