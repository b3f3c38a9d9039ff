# Row 1 of the PicoDet paper's Table 2: ShuffleNetV2, a plain PAN, ATSS, QFL and LeakyReLU.
base: picodet-shufflenetv2-416
neck: {kind: plain, levels: 3, activation: leaky}
loss: {assigner: atss, classes: qfl}
official: {weights: '', ap: 25.3}
