backbone: {kind: lcnet, scale: 1.5}
neck: {kind: lc-pan, width: 128}
head: {depth: 4, aligned: true}
loss:
  assigner: task-aligned
  atss_until: 0.3333  # epoch 100
  box_weight: 2.5
  dfl_weight: 0.5
paper: {rate: 0.24, total_batch: 192, epochs: 300, devices: 4, ema_cycle: null}
official:
  weights: https://paddledet.bj.bcebos.com/models/picodet_m_320_coco_lcnet.pdparams
  backbone: https://paddledet.bj.bcebos.com/models/pretrained/LCNet_x1_5_pretrained.pdparams
  ap: 34.4
