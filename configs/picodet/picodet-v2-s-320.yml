backbone: {kind: lcnet, scale: 0.75}
neck: {kind: lc-pan, width: 96}
head: {depth: 2, aligned: true}
loss:
  assigner: task-aligned
  atss_until: 0.3333  # epoch 100
  box_weight: 2.5
  dfl_weight: 0.5
paper: {rate: 0.32, total_batch: 256, epochs: 300, devices: 4, ema_cycle: null}
official:
  weights: https://paddledet.bj.bcebos.com/models/picodet_s_320_coco_lcnet.pdparams
  backbone: https://paddle-imagenet-models-name.bj.bcebos.com/dygraph/legendary_models/PPLCNet_x0_75_pretrained.pdparams
  ap: 29.1
