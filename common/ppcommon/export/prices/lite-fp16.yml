# Written by scripts/bench/prices.py
version: 1
board: sd865
instructions:
  1x1:
    bands: 90.903
    calls: 3442.6
    hswish: 0.68111
    leaky: 0.44523
    packings of 1: 5.0293
    packings of 16: 4.6326
    packings of 4: 4.5463
    steps of 1: 4.5211
    steps of 16: 22.019
    steps of 4: 12.059
    steps of half bands: 0.0
    steps of odd bands: 0.0
    tiles of 1: 66.406
    tiles of 16: 49.472
    tiles of 4: 33.076
    unpacked values: 0.0
  1x1 to one:
    calls: 3989.5
    hswish: 22.329
    leaky: 0.0
    pixels: 0.0
    values read: 1.1779
  3x3/2 of 3:
    hswish: 0.62135
    leaky: 0.35293
    pixels: 11.955
    rows: 17.288
    values: 5.0543
  arithmetic:
    calls: 1078.2
    channels: 0.031191
    values: 0.68811
  arithmetic of rows:
    calls: 1056.8
    channels: 0.0
    values: 0.68587
  bilinear:
    calls: 12617.0
    channels: 901.86
    rows: 133.19
    values: 9.6757
  cast:
    calls: 576.72
    values: 0.33061
  depthwise 3x3/1:
    bands: 103.86
    calls: 809.17
    channels: 85.716
    columns: 0.0
    hswish: 0.0
    leaky: 0.61741
    ragged values: 2.6706
    rows: 0.0
    tiles: 19.39
    values: 1.213
  depthwise 3x3/2:
    bands: 50.545
    calls: 1792.1
    channels: 63.878
    columns: 0.0
    hswish: 0.0
    leaky: 0.92952
    ragged values: 4.4503
    rows: 0.0
    tiles: 38.609
    values: 0.0
  depthwise 5x5/1:
    bands: 20.992
    calls: 2097.4
    channels: 42.764
    columns: 0.76399
    hswish: 0.0
    leaky: 0.60257
    ragged values: 4.3964
    rows: 0.0
    tiles: 57.852
    values: 0.33352
  depthwise 5x5/2:
    bands: 0.0
    calls: 2546.9
    channels: 24.64
    columns: 1.6948
    hswish: 0.0
    leaky: 0.648
    ragged values: 7.9005
    rows: 36.277
    tiles: 45.09
    values: 1.3855
  expectation:
    calls: 5103.0
    values: 139.76
  gate:
    calls: 1687.2
    channels: 19.738
    ragged: 3.2232
    values: 0.60763
  hardsigmoid:
    calls: 678.33
    values: 1.0091
  hswish:
    calls: 687.83
    channels: 0.0055259
    values: 0.8748
  join:
    calls: 0.0
    parts: 2097.8
    runs: 20.386
    values: 0.26119
  leaky:
    calls: 51862.0
    channels: 0.0
    values: 0.0
  max 3x3/2:
    calls: 882.65
    channels: 16.388
    rows: 43.002
    values: 2.5
  mean:
    calls: 888.61
    channels: 25.425
    ragged: 7.0437
    values: 0.3145
  mixed join:
    calls: 0.0
    values: 2.8982
  power:
    calls: 1285.7
    values: 25.464
  regroup:
    calls: 0.0
    channels: 0.0
    values: 0.0019691
  relu:
    calls: 491.11
    channels: 0.0
    values: 0.12734
  shift:
    values: 0.61026
  sigmoid:
    calls: 785.99
    values: 4.1185
  split:
    calls: 742.15
    parts: 673.92
    runs: 0.0
    values: 0.62479
  transpose:
    calls: 2977.8
    ragged values: 6.0569
    values: 1.0933
  vector:
    calls: 3545.3
    outputs: 6.3233
    products: 0.29563
    ragged products: 0.0
