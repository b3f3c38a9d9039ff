version: 1
board: pi4
instructions:
  1x1:
    bands: 54.284
    calls: 4853.1
    packings of 1: 4.4439
    packings of 12: 6.0993
    packings of 2: 2.4123
    packings of 4: 1.7373
    packings of 8: 4.2602
    steps of 1: 3.8518
    steps of 12: 26.997
    steps of 2: 5.9885
    steps of 4: 10.064
    steps of 8: 18.403
    steps of half bands: 1.1936
    steps of odd bands: 0.85053
    tiles of 1: 50.151
    tiles of 12: 54.801
    tiles of 2: 38.447
    tiles of 4: 40.169
    tiles of 8: 83.048
    unpacked values: 0.49663
  3x3/2 of 3:
    pixels: 11.858
    rows: 40.59
    values: 9.4299
  arithmetic:
    calls: 3747.5
    channels: 17.7
    values: 1.748
  bilinear:
    calls: 13091.0
    channels: 249.03
    rows: 5.0567
    values: 2.9006
  depthwise 3x3/1:
    bands: 14.455
    calls: 8522.4
    channels: 27.16
    columns: 0.93538
    ragged values: 1.1459
    rows: 2.0774
    tiles: 0.23119
    values: 3.4095
  depthwise 3x3/2:
    bands: 0.0
    calls: 8737.5
    channels: 20.948
    columns: 1.6022
    ragged values: 1.9547
    rows: 17.589
    tiles: 0.0
    values: 4.7029
  depthwise 5x5/1:
    bands: 4.8833
    calls: 8523.2
    channels: 28.304
    columns: 1.6349
    ragged values: 1.2306
    rows: 10.011
    tiles: 3.8092
    values: 13.808
  depthwise 5x5/2:
    bands: 23.17
    calls: 9939.5
    channels: 17.283
    columns: 3.2269
    ragged values: 1.3842
    rows: 0.0
    tiles: 1.7041
    values: 15.872
  gate:
    calls: 3613.2
    channels: 20.75
    ragged: 0.0
    values: 1.5012
  halve:
    calls: 5767.0
    channels: 22.417
    narrow: 0.0
    values: 30.677
  hardsigmoid:
    calls: 1495.8
    values: 0.55469
  hswish:
    calls: 1958.5
    channels: 6.5691
    values: 1.6195
  hswish after:
    calls: 953.8
    channels: 7.8232
    values: 1.6478
  join:
    calls: 1684.9
    pieces: 407.25
    values: 0.62574
  leaky after:
    calls: 873.62
    channels: 10.645
    values: 1.1074
  max 3x3/2:
    calls: 8595.7
    channels: 31.37
    rows: 15.858
    values: 4.2014
  mean:
    calls: 1818.2
    channels: 4.8461
    ragged: 0.062084
    values: 0.99446
  nearest:
    calls: 2808.5
    channels: 4.9271
    rows: 5.2155
    values: 3.2313
  output:
    packed values: 1.2942
    values: 0.049325
  relu:
    calls: 1667.2
    channels: 5.7773
    values: 0.62094
  relu after:
    calls: 1292.1
    channels: 1.598
    values: 0.60357
  share:
    calls: 839.22
  shift:
    values: 1.8922
  split:
    calls: 1758.0
    pieces: 426.33
    values: 0.60328
  vector:
    calls: 2505.1
    outputs: 12.166
    products: 0.62071
    ragged products: 0.0
