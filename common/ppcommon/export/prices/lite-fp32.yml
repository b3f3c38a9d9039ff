# Written by scripts/bench/prices.py
version: 1
board: pi4
instructions:
  1x1:
    bands: 130.8
    calls: 3391.3
    hswish: 1.339
    leaky: 0.87508
    packings of 1: 5.14
    packings of 12: 5.9271
    packings of 4: 7.1177
    steps of 1: 4.0515
    steps of 12: 28.232
    steps of 4: 11.307
    steps of half bands: 0.0
    steps of odd bands: 0.0
    tiles of 1: 77.906
    tiles of 12: 69.468
    tiles of 4: 35.831
    unpacked values: 0.0
  1x1 to four:
    calls: 3620.0
    hswish: 1.3578
    leaky: 0.0
    pixels: 5.5338
    values read: 1.7243
  1x1 to one:
    calls: 4553.7
    hswish: 1.385
    leaky: 0.0
    pixels: 0.0
    values read: 0.66327
  3x3/2 of 3:
    hswish: 1.2112
    leaky: 0.72259
    pixels: 21.842
    rows: 27.123
    values: 9.4712
  arithmetic:
    calls: 1071.0
    channels: 0.049086
    values: 0.93893
  arithmetic of rows:
    calls: 1065.8
    channels: 0.0
    values: 0.9313
  bilinear:
    calls: 0.0
    channels: 992.4
    rows: 119.34
    values: 14.337
  depthwise 3x3/1:
    bands: 32.109
    calls: 1776.2
    channels: 43.05
    columns: 0.0
    hswish: 0.0
    leaky: 1.1261
    ragged values: 0.0
    rows: 11.586
    tiles: 70.09
    values: 0.0
  depthwise 3x3/2:
    bands: 0.0
    calls: 2184.8
    channels: 0.0
    columns: 2.5783
    hswish: 0.0
    leaky: 1.7467
    ragged values: 2.4047
    rows: 28.433
    tiles: 40.91
    values: 0.0
  depthwise 5x5/1:
    bands: 2.7942
    calls: 2817.7
    channels: 75.71
    columns: 1.8558
    hswish: 0.0
    leaky: 0.75187
    ragged values: 0.96489
    rows: 34.345
    tiles: 75.069
    values: 0.88014
  depthwise 5x5/2:
    bands: 115.21
    calls: 3537.4
    channels: 57.356
    columns: 0.0
    hswish: 0.0
    leaky: 10.212
    ragged values: 2.1624
    rows: 0.0
    tiles: 37.041
    values: 3.6532
  expectation:
    calls: 2685.4
    values: 184.07
  gate:
    calls: 1697.6
    channels: 20.731
    ragged: 3.9645
    values: 0.75765
  hardsigmoid:
    calls: 673.67
    values: 2.0113
  hswish:
    calls: 703.24
    channels: 0.0005181
    values: 2.5
  join:
    calls: 0.0
    parts: 1968.5
    runs: 22.588
    values: 0.63724
  leaky:
    calls: 51835.0
    channels: 0.0
    values: 0.0
  max 3x3/2:
    calls: 893.65
    channels: 16.387
    rows: 78.002
    values: 5.0
  mean:
    calls: 911.28
    channels: 42.144
    ragged: 2.819
    values: 0.45972
  power:
    calls: 1285.7
    values: 25.464
  regroup:
    calls: 0.0
    channels: 0.0
    values: 0.0
  relu:
    calls: 545.44
    channels: 0.012606
    values: 0.25554
  shift:
    values: 0.77282
  sigmoid:
    calls: 772.02
    values: 8.7425
  split:
    calls: 743.98
    parts: 673.72
    runs: 0.0
    values: 0.6247
  transpose:
    calls: 2963.3
    ragged values: 8.2495
    values: 1.5126
  vector:
    calls: 2994.1
    outputs: 5.5852
    products: 0.59054
    ragged products: 1.5543
