# Row 7 of the PicoDet paper's Table 2: ESNet. Row 8, with hswish, is picodet-s-416.
base: picodet-s-320
size: 416
backbone.activation: leaky
neck.activation: leaky
paper.total_batch: 640
official: {weights: '', ap: 29.7}
