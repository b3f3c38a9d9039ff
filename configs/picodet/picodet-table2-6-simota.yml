# Row 6 of the PicoDet paper's Table 2: SimOTA with the paper's cost, whose λ (Table 3) is loss.box_cost.
base: picodet-shufflenetv2-416
neck.activation: leaky
official: {weights: '', ap: 30.0}
