base: ppyolo-r50vd-dcn-608
size: 416
paper.augment.size_range: [-96, 192]  # 320 to 608
official.ap: 42.1
