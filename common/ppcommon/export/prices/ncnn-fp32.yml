# Written by scripts/bench/prices.py
version: 1
board: pi4
instructions:
  1x1:
    bands: 54.872
    calls: 4658.4
    packings of 1: 3.37
    packings of 12: 6.3629
    packings of 2: 1.5354
    packings of 4: 0.15289
    packings of 8: 1.1117
    steps of 1: 3.9354
    steps of 12: 27.011
    steps of 2: 5.9105
    steps of 4: 10.205
    steps of 8: 18.692
    steps of half bands: 1.1657
    steps of odd bands: 0.81185
    tiles of 1: 52.311
    tiles of 12: 56.145
    tiles of 2: 60.22
    tiles of 4: 18.884
    tiles of 8: 47.643
    unpacked values: 0.52236
  3x3/2 of 3:
    pixels: 12.234
    rows: 40.448
    values: 9.411
  arithmetic:
    calls: 4106.8
    channels: 11.377
    values: 1.7508
  arithmetic of rows:
    calls: 1970.1
    channels: 0.0
    values: 3.5812
  bilinear:
    calls: 15483.0
    channels: 216.21
    rows: 0.0
    values: 2.9
  constant:
    calls: 617.41
    values: 1.1359
  depthwise 3x3/1:
    bands: 12.515
    calls: 7950.1
    channels: 31.685
    columns: 0.40697
    ragged values: 0.80136
    rows: 3.2224
    tiles: 0.0
    values: 3.5017
  depthwise 3x3/2:
    bands: 17.349
    calls: 8369.4
    channels: 23.406
    columns: 1.8065
    ragged values: 1.3297
    rows: 0.0
    tiles: 2.0348
    values: 4.2786
  depthwise 5x5/1:
    bands: 6.9259
    calls: 8502.3
    channels: 18.055
    columns: 2.3578
    ragged values: 1.3198
    rows: 10.722
    tiles: 2.6075
    values: 13.866
  depthwise 5x5/2:
    bands: 0.0
    calls: 8652.4
    channels: 12.009
    columns: 3.3922
    ragged values: 4.3891
    rows: 19.86
    tiles: 0.0
    values: 16.621
  expectation:
    calls: 4634.4
    values: 128.23
  gate:
    calls: 3375.8
    channels: 19.246
    ragged: 0.29427
    values: 1.5262
  hardsigmoid:
    calls: 1460.7
    values: 0.0
  hswish:
    calls: 2330.3
    channels: 0.84217
    values: 1.5971
  hswish after:
    calls: 1346.5
    channels: 3.4726
    values: 1.6459
  join:
    calls: 1027.7
    parts: 589.79
    runs: 0.0
    values: 0.64695
  join unpacked:
    calls: 33353.0
    parts: 0.0
    runs: 0.0
    values: 0.99091
  leaky:
    calls: 47856.0
    channels: 0.0
    values: 0.0
  leaky after:
    calls: 1464.8
    channels: 5.8608
    values: 1.1283
  max 3x3/2:
    calls: 9149.7
    channels: 69.302
    rows: 15.226
    values: 4.1921
  mean:
    calls: 1729.4
    channels: 2.3387
    ragged: 0.3209
    values: 1.0192
  nearest:
    calls: 3431.9
    channels: 0.0
    rows: 4.8503
    values: 3.2203
  output:
    packed values: 1.1791
    values: 0.0
  power:
    calls: 0.0
    values: 17.967
  regroup:
    calls: 24845.0
    channels: 0.0
    values: 1.3331
  relu:
    calls: 1916.9
    channels: 11.589
    values: 0.59584
  relu after:
    calls: 1141.1
    channels: 0.81833
    values: 0.63184
  share:
    calls: 712.19
  shift:
    values: 1.8957
  sigmoid:
    calls: 864.42
    values: 8.1159
  split:
    calls: 1282.8
    parts: 624.28
    runs: 0.0
    values: 0.63545
  transpose:
    calls: 12256.0
    ragged values: 1.5266
    values: 7.6808
  vector:
    calls: 2096.6
    outputs: 10.483
    products: 0.77531
    ragged products: 0.0
