# Row J of the PP-YOLO paper's Table 1: a better ImageNet backbone.
base: ppyolo-r50vd-dcn-608
official.ap: 44.6
