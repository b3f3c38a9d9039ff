# Row 4 of the PicoDet paper's Table 2: VFL for QFL.
base: picodet-shufflenetv2-416
neck.activation: leaky
loss.assigner: atss
official: {weights: '', ap: 29.2}
