base: ppyolo-r50vd-dcn-608
size: 320
paper.augment.size_range: [0, 288]  # 320 to 608
official.ap: 38.9
