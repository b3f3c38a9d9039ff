# Row 2 of the PicoDet paper's Table 2: CSP-PAN with three levels.
base: picodet-shufflenetv2-416
neck: {levels: 3, activation: leaky}
loss: {assigner: atss, classes: qfl}
official: {weights: '', ap: 28.1}
