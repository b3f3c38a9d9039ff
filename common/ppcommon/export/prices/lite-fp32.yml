version: 1
board: pi4
instructions:
  1x1:
    bands: 120.34
    calls: 3464.7
    hswish: 1.3359
    leaky: 0.82335
    packings of 1: 4.6699
    packings of 12: 5.9894
    packings of 4: 8.1473
    steps of 1: 4.0371
    steps of 12: 28.222
    steps of 4: 11.18
    steps of half bands: 0.0
    steps of odd bands: 0.0
    tiles of 1: 85.456
    tiles of 12: 70.686
    tiles of 4: 49.274
    unpacked values: 0.0
  1x1 to four:
    calls: 5535.4
    hswish: 0.0
    leaky: 0.0
    pixels: 0.0
    values read: 1.791
  3x3/2 of 3:
    hswish: 1.2201
    leaky: 0.0
    pixels: 21.388
    rows: 26.845
    values: 9.4989
  arithmetic:
    calls: 1067.5
    channels: 0.071697
    values: 0.93819
  bilinear:
    calls: 124320.0
    channels: 239.7
    rows: 0.0
    values: 15.991
  depthwise 3x3/1:
    bands: 6.2893
    calls: 1136.7
    channels: 0.0
    columns: 7.7464
    hswish: 0.0
    leaky: 0.91146
    ragged values: 0.0
    rows: 26.698
    tiles: 59.115
    values: 0.0
  depthwise 3x3/2:
    bands: 0.0
    calls: 1264.2
    channels: 3.9721
    columns: 4.9723
    hswish: 0.0
    leaky: 1.2025
    ragged values: 2.2564
    rows: 28.812
    tiles: 31.255
    values: 1.116
  depthwise 5x5/1:
    bands: 1.0212
    calls: 2857.1
    channels: 81.076
    columns: 0.74389
    hswish: 0.0
    leaky: 0.73036
    ragged values: 0.2525
    rows: 34.899
    tiles: 81.305
    values: 0.19495
  depthwise 5x5/2:
    bands: 126.73
    calls: 2262.9
    channels: 39.8
    columns: 5.9873
    hswish: 0.0
    leaky: 8.0051
    ragged values: 0.0
    rows: 0.0
    tiles: 48.233
    values: 0.0
  gate:
    calls: 1637.6
    channels: 21.116
    ragged: 3.8864
    values: 0.75313
  halve:
    calls: 5351.8
    channels: 0.0
    narrow: 0.0
    values: 11.997
  hardsigmoid:
    calls: 678.66
    values: 1.9793
  hswish:
    calls: 703.0
    channels: 0.0
    values: 2.5
  join:
    calls: 3790.3
    pieces: 24.594
    values: 0.6196
  max 3x3/2:
    calls: 897.0
    channels: 16.0
    rows: 78.0
    values: 5.0
  mean:
    calls: 1147.4
    channels: 39.925
    ragged: 2.46
    values: 0.44197
  relu:
    calls: 610.31
    channels: 0.0
    values: 0.24923
  shift:
    values: 0.77666
  split:
    calls: 2090.8
    pieces: 0.0
    values: 0.62473
  transpose:
    calls: 3042.4
    ragged values: 7.6004
    values: 1.5585
  vector:
    calls: 3289.4
    outputs: 6.7127
    products: 0.54164
    ragged products: 1.7723
