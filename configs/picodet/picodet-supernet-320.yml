# The paper's supernet: stages of 128, 256 and 512 channels, with every ratio at 1.
# Search it with scripts/search.sh --paper. PicoDet-M is one of its children.
backbone:
  scale: 1.0
  ratios: [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]
neck: {width: 128}
head: {depth: 4}
