# Row 3 of the PicoDet paper's Table 2: a fourth level.
base: picodet-shufflenetv2-416
neck.activation: leaky
loss: {assigner: atss, classes: qfl}
official: {weights: '', ap: 29.1}
