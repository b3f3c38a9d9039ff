backbone: {kind: lcnet, scale: 2.0}
neck: {kind: lc-pan, width: 160}
head: {depth: 4, aligned: true}
loss:
  assigner: task-aligned
  atss_until: 0.4  # epoch 100
  box_weight: 2.5
  dfl_weight: 0.5
paper: {rate: 0.12, total_batch: 96, epochs: 250, devices: 4, ema_cycle: null}
official:
  weights: https://paddledet.bj.bcebos.com/models/picodet_l_320_coco_lcnet.pdparams
  backbone: https://paddle-imagenet-models-name.bj.bcebos.com/dygraph/legendary_models/PPLCNet_x2_0_pretrained.pdparams
  ap: 36.1
