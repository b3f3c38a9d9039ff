base: ppyolo-tiny-320
size: 416
paper.augment.size_range: [-224, 96]  # 192 to 512
official.ap: 22.7
