# Row 5 of the PicoDet paper's Table 2: YOLOX's SimOTA.
base: picodet-shufflenetv2-416
neck.activation: leaky
loss: {assigner: simota-original, box_cost: 3}
official: {weights: '', ap: 29.2}
