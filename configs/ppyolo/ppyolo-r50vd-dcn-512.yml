base: ppyolo-r50vd-dcn-608
size: 512
paper.augment.size_range: [-192, 96]  # 320 to 608
official.ap: 43.9
